"""Every change of the migration, worked out and checked before any is made."""

from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from foldwise import params as params_file
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened, user_module
from foldwise.data.layouts import layout_of
from foldwise.params import Params
from foldwise.stages.watch import require_inside
from foldwise.workspace.migration import params_text
from foldwise.workspace.migration.model_entries import added_entries
from foldwise.workspace.migration.old_code import OldCode
from foldwise.workspace.migration.old_jobs import OldRuns, current_jobs
from foldwise.workspace.migration.results import near_copies_change_folds, require_readable
from foldwise.workspace.migration.workspace_files import Changes, file_changes
from foldwise.workspace.record import RECORD, old_results, write_file

_CUSTOM = ("features.custom", "pipeline.scoring.custom")


def plan_migration(folder: Path) -> tuple[Changes, OldRuns]:
    """The changes to files, and the trained jobs that may be kept."""
    try:
        for work in old_results(folder):
            require_readable(work)
        old = OldCode.of(folder)
        # With a record, git has brought files that were upgraded in another checkout.
        changes = Changes() if (folder / RECORD).exists() else file_changes(folder, old)
        before = (folder / "params.yaml").read_bytes()
        text = params_text.without_levels(before.decode())
        with TemporaryDirectory() as temporary:
            _write_trial(folder, Path(temporary), changes, text)
            with opened(Path(temporary)):
                with chdir(temporary):  # the user's modules may open files as they load
                    params = _checked_params()
                text = _with_folds_kept(folder, params, text, changes)
        for name, competition in params.competitions.items():
            require_inside(name, competition.submission)
    except (FoldwiseError, SyntaxError, UnicodeDecodeError) as error:
        raise FoldwiseError(
            f"{error}\nNothing was changed. Correct this, and run `foldwise upgrade` again."
        ) from error
    changes.replace("params.yaml", before, text.encode())
    return changes, current_jobs(folder, old, added_entries(old)) if old_results(folder) else {}


def _write_trial(folder: Path, trial: Path, changes: Changes, params: str) -> None:
    """The workspace as it will be. Everything but its code is a link to the real thing."""
    rewritten = {"pipeline", "features", "params.yaml"}
    rewritten |= {name.split("/")[0] for name in changes.writes}
    for path in folder.absolute().iterdir():
        if path.name not in rewritten:
            (trial / path.name).symlink_to(path)
    deleted = set(changes.deletes)
    for path in (p for top in rewritten if top[0] != "." for p in (folder / top).rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name not in deleted and "__pycache__" not in name:
            (trial / name).parent.mkdir(parents=True, exist_ok=True)
            (trial / name).symlink_to(path.absolute())
    for name, content in (changes.writes | {"params.yaml": params.encode()}).items():
        write_file(trial / name, content)


def _checked_params() -> Params:
    for module in _CUSTOM:
        user_module(module)
    params = params_file.load()
    for name, competition in params.competitions.items():
        try:
            layout_of(competition)
        except FoldwiseError as error:
            raise FoldwiseError(f"params.yaml, competitions.{name}: {error}") from error
    return params


def _with_folds_kept(folder: Path, params: Params, text: str, changes: Changes) -> str:
    for work in old_results(folder):
        competition = params.competitions.get(work.name)
        trained = any(work.glob("jobs/*/about.json")) or any(work.glob("levels/*/*/run.json"))
        if not (competition and trained and competition.validation.near_copies):
            continue
        would_change = True  # unless the source can be read and shows otherwise
        source = str((folder / Path(competition.source).expanduser()).absolute())
        with suppress(FoldwiseError, OSError):
            would_change = near_copies_change_folds(work, replace(competition, source=source))
        if would_change:
            text = params_text.with_near_copies_off(text, work.name)
            changes.notes.append(
                f"{work.name}: `validation.near_copies: false` keeps the folds that its models "
                "were trained on. Without it, near copies share a fold, which gives a more honest "
                "CV score, and every run trains again."
            )
    return text
