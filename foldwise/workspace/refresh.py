"""Renew the template's files in a workspace, and keep every file that its owner has edited."""

from pathlib import Path

from foldwise.workspace.record import (
    file_hash,
    installed,
    read_record,
    release_files,
    write_file,
    write_record,
)


def refresh(folder: Path) -> list[str]:
    """Returns a line for each thing done. The record is written last, so it may be run again."""
    record, files = read_record(folder), release_files()
    known: dict[str, str] = record["files"]
    lines = [
        f"{name}: {_refresh_file(folder / name, known.get(name), files.get(name))}"
        for name in sorted({*known, *files})
        if name not in files or known.get(name) != file_hash(files[name])
    ]
    if lines or record["library"] != installed():
        write_record(folder, files)
        lines.append(f"The workspace now belongs to Foldwise {installed()['version']}.")
    return lines


def _refresh_file(path: Path, known: str | None, new: bytes | None) -> str:
    """`known` is the hash of the earlier release's file. None stands for no file."""
    mine = file_hash(path.read_bytes()) if path.exists() else None
    if new is None:
        if mine not in (known, None):
            return "kept, because you edited it; the release no longer has this file"
        path.unlink(missing_ok=True)
        return "deleted"
    if mine in (known, file_hash(new)):
        write_file(path, new)
        return "added" if known is None else "replaced"
    if mine is None:
        return "not restored, because you deleted it"
    write_file(path.with_name(f"{path.name}.new"), new)
    return f"kept, because you edited it; copy what you need from {path.name}.new, then delete that"
