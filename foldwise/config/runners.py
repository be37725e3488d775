"""A run's `kaggle:` and `dask:`. They say where jobs run, and are no part of a job's hash."""

from dataclasses import dataclass

from foldwise.core.keys import key


@dataclass(frozen=True, kw_only=True)
class Kaggle:
    encoder: str | None = key(
        None,
        "A Kaggle dataset (`owner/name`) or model (`owner/name/framework/variation/version`) "
        "that holds the run's encoder. Without it or `internet`, your own copy is uploaded.",
        pattern=r"^[^/\s]+/[^/\s]+(/[^/\s]+/[^/\s]+/\d+)?$",
    )
    internet: bool = key(False, "Let the kernel download its encoder from the hub.")
    machine: str = key("NvidiaTeslaT4", "Kaggle's name of the machine (this is two T4s), or `cpu`.")
    sessions: int = key(2, "Sessions that run at once.", ge=1)
    hours: float = key(12.0, "A session's limit; it stops itself shortly before.", gt=0, le=12)
    jobs: int | None = key(None, "Jobs in a session. By default, as many as are seen to fit.", ge=1)


@dataclass(frozen=True, kw_only=True)
class Dask:
    address: str | None = key(None, "The scheduler's address, such as `tcp://head:8786`.")
    wait: float = key(60.0, "Minutes to wait while the cluster has no worker.", gt=0)
