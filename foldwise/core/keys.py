"""The keys of `params.yaml`, as fields of plain dataclasses. `foldwise.params` checks them.

They need only the standard library, so a job can be rebuilt on a bare GPU machine.
"""

from dataclasses import MISSING, Field, field, fields
from typing import Any


def key(default: Any, description: str, **limits: Any) -> Any:
    """A key's default (`dataclasses.MISSING` for none), its line in the docs, and its limits.

    Limits are pydantic's (`ge`, `lt`, `pattern`, `min_length`...). There are four more:

    file=True     The value may name a file or folder, whose bytes are then hashed into jobs and
                  travel with them.
    hub=True      The value may name a model on the Hugging Face hub.
    hashed=False  The value cannot change what a model learns.
    neutral=...   The value at which the key is left out of a job's hash. It is the default unless
                  given, and it must never change: whoever changes a default passes the old one.
    """
    return field(default=default, metadata={"description": description, **limits})


def changed(settings: Any, name: str, default: Any, **limits: Any) -> Any:
    """A key of the parent class `settings`, with another default."""
    metadata = next(known.metadata for known in fields(settings) if known.name == name)
    kept = {limit: value for limit, value in metadata.items() if limit != "neutral"}
    return field(default=default, metadata=kept | limits)


def neutral_values(settings: Any) -> dict[str, Any]:
    """Of every hashed key. A required key has `dataclasses.MISSING`."""
    hashed = (known for known in fields(settings) if known.metadata.get("hashed", True))
    return {known.name: _neutral(known) for known in hashed}


def _neutral(known: Field[Any]) -> Any:
    default = known.default if known.default_factory is MISSING else known.default_factory()
    return known.metadata.get("neutral", default)


def hashed_values(settings: Any) -> dict[str, Any]:
    """The keys that are not at their neutral value, so that adding a key changes no hash."""
    return {
        name: value
        for name, neutral in neutral_values(settings).items()
        if (value := getattr(settings, name)) != neutral
    }
