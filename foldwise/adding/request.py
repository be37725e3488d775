"""What the user asks of `foldwise add`, whether by flags or by keywords."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from foldwise import params, presets
from foldwise.adding.flags import DATA, OPTIONS, VALIDATION
from foldwise.core.errors import FoldwiseError, nearest

Keys = dict[str, Any]
KEYWORDS = (*OPTIONS, *DATA, *VALIDATION, "fold_column")
COMMA_SEPARATED = ("side", "target", "labels", "answers", "columns")


@dataclass(frozen=True)
class Request:
    source: str  # as the user typed it
    base: Path  # the folder that typed paths are relative to
    name: str | None = None
    metric: str | None = None
    preset: str = "small"
    minutes: float | None = None
    refit: bool = False
    replace: bool = False
    data: Keys = field(default_factory=dict)  # keys that overrule what is detected
    validation: Keys = field(default_factory=dict)

    def __post_init__(self) -> None:
        for keyword in ("name", "metric", "preset"):
            if not isinstance(value := getattr(self, keyword), str | None):
                raise FoldwiseError(f"--{keyword} must be a name, not {value!r}")
        if self.refit not in (True, False):
            raise FoldwiseError(f"--refit must be True or False, not {self.refit!r}")
        if self.preset not in presets.PRESETS:
            raise FoldwiseError(
                f"unknown --preset '{self.preset}'; {nearest(self.preset, presets.PRESETS)}"
            )
        if self.minutes is None:
            return
        if self.preset not in ("small", "best"):
            raise FoldwiseError(
                f"--minutes has nothing to choose in {self.preset}: use small or best"
            )
        if not (isinstance(self.minutes, int | float) and self.minutes > 0):
            raise FoldwiseError(f"--minutes must be a number above 0, not {self.minutes!r}")

    @classmethod
    def of(cls, source: str, base: Path, flags: Mapping[str, Any]) -> Self:
        """From flags by their Python names. None means unset, but for `id` and `group`, none."""
        for keyword in flags:
            if keyword not in KEYWORDS:
                raise FoldwiseError(f"unknown keyword '{keyword}'; {nearest(keyword, KEYWORDS)}")
        given = {
            "column" if keyword == "fold_column" else keyword: value
            for keyword, value in flags.items()
            if value is not None or keyword in ("id", "group")
        }
        data, validation = (
            {key: _as_key(key, given[key], how) for key, how in table.items() if key in given}
            for table in (DATA, VALIDATION)
        )
        if "=" in str(data.get("encoding")):
            data["encodings"] = [*data.get("encodings", ()), data.pop("encoding")]
        options = {keyword: given[keyword] for keyword in OPTIONS if keyword in given}
        return cls(source, base, **options, data=data, validation=validation)

    @property
    def path(self) -> Path:
        """Where the source is. If nothing is there, the source is something to download."""
        return self.base / os.path.expanduser(self.source)  # noqa: PTH111 (it never raises)

    def require_source(self) -> None:
        if not (self.path.exists() or params.NAME.fullmatch(self.source)):
            raise FoldwiseError(
                f"{self.source}: there is no such folder, archive or file; check the path"
            )


def _as_key(key: str, value: Any, how: Keys) -> Any:
    """A flag's value as `params.yaml` holds it: names and labels are strings."""
    if key in ("id", "group") and value in (None, "none", ""):
        return None
    if key == "delimiter" and value in ("tab", "\\t"):
        return "\t"
    if how.get("action") in ("extend", "append"):
        several = isinstance(value, Iterable) and not isinstance(value, str)
        items = [_as_text(item) for item in (value if several else [value])]
        return items[0].split(",") if len(items) == 1 and key in COMMA_SEPARATED else items
    if how.get("metavar") in ("COLUMN", "FILE"):
        return _as_text(value)
    return value.item() if hasattr(value, "item") else value  # NumPy's scalars


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
