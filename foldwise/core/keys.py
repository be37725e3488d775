"""Every key of `params.yaml`, as plain dataclasses. `foldwise.params` checks them.

They need only the standard library, so a job can be rebuilt on a bare GPU machine.
"""

from dataclasses import field, fields
from typing import Any


def key(default: Any, description: str, **limits: Any) -> Any:
    """A key's default (`dataclasses.MISSING` for none), its line in the docs, and its limits.

    Limits are pydantic's (`ge`, `lt`, `pattern`, `min_length`...). `file=True` marks a value
    that may name a file or folder: its bytes are then hashed into jobs, and travel with them.
    `hub=True` marks one that may name a model on the hub, and `hashed=False` one that cannot
    change a result.
    """
    return field(default=default, metadata={"description": description, **limits})


def changed(settings: Any, name: str, default: Any) -> Any:
    """A key of the parent class `settings`, with another default."""
    metadata = next(known.metadata for known in fields(settings) if known.name == name)
    return field(default=default, metadata=metadata)
