"""Jobs on a `dask.distributed` cluster that shares no disk with this machine."""

import io
import tempfile
import time
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import relative
from foldwise.jobs.job import Job
from foldwise.runners.bundle import Bundle
from foldwise.runners.local import executed_notebook
from foldwise.runners.shipping import EXECUTED, Shipment, missing_result, partial_results, receive

CONNECT_SECONDS = 20
POLL_SECONDS = 1.0


def run(jobs: list[Job]) -> None:
    name, address = jobs[0].name, jobs[0].run.dask.address
    if not address:
        raise FoldwiseError(f"{name}: `runner: dask` needs `dask: {{address: tcp://HOST:8786}}`")
    try:
        import cloudpickle
        import distributed

        from foldwise.runners import dask_worker
    except ImportError:
        raise FoldwiseError("`runner: dask` needs Dask: run `pip install distributed`") from None
    cloudpickle.register_pickle_by_value(dask_worker)
    shipment = Shipment(jobs[0])
    bundles = [*shipment.bundles, *partial_results(jobs)]
    workspace = dask_worker.Workspace([_packed(bundle) for bundle in bundles])
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FoldwiseError(
            f"{name}: no Dask scheduler answers at {address}: start it, or correct `dask.address`"
        ) from None

    def execute(plugin: str, plan: str, wanted: dict[str, str]) -> Any:
        # Nested, so that Dask pickles it by value: the cluster need not have this module.
        return distributed.get_worker().plugins[plugin].execute(plan, wanted)

    with client:
        plugin = f"foldwise-{uuid.uuid4().hex}"
        try:
            client.register_plugin(workspace, plugin)
            futures = {
                client.submit(
                    execute,
                    plugin,
                    shipment.plan([job]),
                    {
                        f"jobs/{job.hash}": relative(job.folder),
                        EXECUTED: relative(executed_notebook(job)),
                    },
                    key=f"{name}-{job.hash}-{plugin}",
                ): job
                for job in jobs
            }
            _gather(client, futures)
        finally:
            with suppress(OSError, ValueError):  # the scheduler may be gone
                client.unregister_worker_plugin(plugin)


def _packed(bundle: Bundle) -> bytes:
    bundle.write(packed := io.BytesIO())
    return packed.getvalue()


def _gather(client: Any, futures: dict[Any, Job]) -> None:
    """Dask itself moves a dead worker's jobs to another. One job's failure stops no other."""
    first, total = next(iter(futures.values())), len(futures)
    failures, idle = [], 0.0
    while futures:
        for future in [future for future in futures if future.done()]:
            job = futures.pop(future)
            if problem := _receive_result(future, job):
                failures.append(problem)
            state = "failed" if problem else "finished"
            print(f"{job} {state} ({total - len(futures)} of {total})", flush=True)
        if not futures:
            break
        if client.nthreads():
            idle = 0.0
        elif idle > first.run.dask.wait * 60:
            raise FoldwiseError(
                f"{first.name}: the cluster has no workers: start some and run again"
            )
        else:
            if not idle:
                print(f"{first.name}: waiting for a worker", flush=True)
            idle += POLL_SECONDS
        time.sleep(POLL_SECONDS)
    if failures:
        raise failures[0]


def _receive_result(future: Any, job: Job) -> FoldwiseError | None:
    if future.status == "cancelled":
        return FoldwiseError(
            f"{job}: the scheduler was lost; run again, and finished jobs are kept"
        )
    try:
        packed, failed = future.result()
    except Exception as error:  # whatever a worker raised, or that too many died on this job
        return FoldwiseError(f"{job} failed on the cluster: {type(error).__name__}: {error}")
    finally:
        future.release()
    job.paths.work.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=job.paths.work) as folder:
        zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
        receive([job], Path(folder))
    if job.done:
        return None
    if failed:
        return FoldwiseError(f"{job} failed on the cluster with {failed}")
    return missing_result("the worker's output", job)
