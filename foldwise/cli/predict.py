"""`foldwise predict`: new rows in, a file in the submission's format out, a chunk at a time."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from foldwise import params
from foldwise.config.files import data_files, named_files
from foldwise.core import imports
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import replacing
from foldwise.core.paths import CUSTOM_FEATURES, CUSTOM_METRICS, ROOT, Paths
from foldwise.data.layouts import layout_of
from foldwise.ensemble import freshness

SETUP = ("params.yaml", "dvc.yaml", "dvc.lock", "requirements.txt", ".dvc", ".git", ".foldwise")
FOLDERS = ("features", "leaderboard", "notebooks", "pipeline")


def run(args: Namespace) -> None:
    settings = params.load()
    competition = settings.competition(args.name)
    layout = reader = layout_of(competition)
    if args.encoding:  # messages suggest it as `add` takes it: FILE=ENCODING
        data = replace(competition.data, encoding=args.encoding.rpartition("=")[2], encodings=())
        reader = layout_of(replace(competition, data=data))
    _refuse_to_overwrite(args.output, args.input, settings)
    predictor = freshness.require_models(settings, args.name)
    with replacing(args.output) as draft:
        layout.write(
            draft, ((rows, predictor.answers(rows)) for rows in reader.read_new(args.input))
        )
    print(f"Wrote {args.output}")


def _refuse_to_overwrite(output: Path, given: Path, settings: params.Params) -> None:
    """A new file may go anywhere, but none may replace data, code or a stored result."""
    if not output.exists():
        return
    # Also the link itself, if it is one: data may be linked into its folder.
    names = {output.resolve(), output.parent.resolve() / output.name}
    places = [place for name in names for place in (name, *name.parents)]

    def lies_in(path: Path) -> bool:
        return path.exists() and any(path.samefile(place) for place in places)

    if output.is_dir() or lies_in(given):
        raise FoldwiseError(f"--output {output} is a folder or the input itself: name a new file")
    kept = [*map(Path, SETUP + FOLDERS), *Path("data").glob("*.dvc"), *Path("data").glob("*/")]
    for name, competition in settings.competitions.items():
        kept += [Path(competition.source), *data_files(competition), Paths(name).work]
    kept += [path for run in settings.runs.values() for path, _ in named_files(run)]
    for own in (CUSTOM_FEATURES, CUSTOM_METRICS):
        kept += imports.sources(ROOT / own, ROOT)
    if any(map(lies_in, kept)):
        raise FoldwiseError(
            f"--output {output} would replace data, code or a stored result: name a new file"
        )
