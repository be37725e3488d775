"""`like: OTHER`: a run takes another run's keys, and gives only those that differ."""

from typing import Any

from foldwise.config.run import Run
from foldwise.core.errors import nearest
from foldwise.params.schema import error_at, key_names, mapping


def inherited(entries: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The entries under `runs:`, each completed from the run that it is `like`."""

    def complete(chain: list[str]) -> dict[str, Any]:
        where = f"runs.{chain[-1]}"
        entry = mapping(where, entries[chain[-1]])
        if (other := entry.get("like")) is None:
            return entry
        if not isinstance(other, str):
            raise error_at(f"{where}.like", f"expected the name of one run, found {other!r}")
        if other not in entries:
            raise error_at(f"{where}.like", f"no run '{other}'; {nearest(other, entries)}")
        if other in chain:
            cycle = " -> ".join([*chain[chain.index(other) :], other])
            raise error_at(f"runs.{other}.like", f"it is like itself ({cycle}): remove one `like`")
        base = complete([*chain, other])
        if "competition" not in entry:
            raise error_at(
                where,
                f"add `competition: {base.get('competition', 'NAME')}`: DVC reads this key from "
                "the entry itself, so `like` cannot supply it",
            )
        return _merged(base, entry)

    return {name: complete([name]) for name in entries}


def _merged(base: dict[str, Any], entry: dict[str, Any]) -> dict[str, Any]:
    """Mappings such as `kaggle:` are merged key by key. Lists are replaced whole."""
    if entry.get("model", base.get("model")) != base.get("model"):
        # One model's keys do not suit another, even under the same name (`learning_rate`).
        base = {name: value for name, value in base.items() if name in key_names(Run)}
    nested = {
        name: base[name] | value
        for name, value in entry.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return base | entry | nested
