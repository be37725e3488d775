"""A run's `kaggle:` and `dask:`. They say where jobs run, and are no part of a job's hash."""

from dataclasses import dataclass

from pipeline.settings import key


@dataclass(frozen=True, kw_only=True)
class Kaggle:
    internet: bool = key(False, "Let the kernel download its encoder from the hub.")


@dataclass(frozen=True, kw_only=True)
class Dask:
    address: str | None = key(None, "The scheduler's address.")
