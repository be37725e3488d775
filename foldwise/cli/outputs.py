"""Where a command may write the file that the user names."""

from pathlib import Path

from foldwise import params
from foldwise.config.files import data_files, named_files
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.paths import CUSTOM_FEATURES, CUSTOM_METRICS, Paths
from foldwise.core.workspace import located, root

SETUP = ("params.yaml", "dvc.yaml", "dvc.lock", "requirements.txt", ".dvc", ".git", ".foldwise")
FOLDERS = ("features", "leaderboard", "notebooks", "pipeline")


def refuse_to_overwrite(output: Path, settings: params.Params, *inputs: Path) -> None:
    """A new file may go anywhere, but none may replace data, code or a stored result."""
    if not output.exists():
        return
    # Also the link itself, if it is one: data may be linked into its folder.
    names = {output.resolve(), output.parent.resolve() / output.name}
    places = [place for name in names for place in (name, *name.parents)]

    def lies_in(path: Path) -> bool:
        return path.exists() and any(path.samefile(place) for place in places)

    if output.is_dir() or any(map(lies_in, inputs)):
        raise FoldwiseError(f"--output {output} is a folder or the input itself: name a new file")
    kept = [*map(located, SETUP + FOLDERS), *root().glob("data/*.dvc"), *root().glob("data/*/")]
    for name, competition in settings.competitions.items():
        kept += [located(competition.source), *data_files(competition), Paths(name).work]
        kept.append(located(competition.submission))
    kept += [located(path) for run in settings.runs.values() for path, _ in named_files(run)]
    for own in (CUSTOM_FEATURES, CUSTOM_METRICS):
        kept += imports.sources(located(own), root()) if located(own).is_file() else []
    if any(map(lies_in, kept)):
        raise FoldwiseError(
            f"--output {output} would replace data, code or a stored result: name a new file"
        )
