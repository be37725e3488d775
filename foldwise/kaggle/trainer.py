"""A run's own notebook as a kernel, with one cell to set its parameters and one to close."""

import json
from pathlib import Path
from typing import Any

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located
from foldwise.jobs.code import notebook_of
from foldwise.jobs.job import Job
from foldwise.kaggle.in_session import shape_of
from foldwise.kaggle.kernel import CPU, Kernel, machine_check, unpack_attached_code
from foldwise.models import model_named
from foldwise.nn import encoders
from foldwise.runners.code import NOTEBOOK_METADATA, without_outputs
from foldwise.runners.notebook import is_parameters_cell
from foldwise.runners.shipping import Shipment, partial_results

# For models that have no notebook.
TRAIN = """from foldwise.core.workspace import opened
from foldwise.jobs.job import load_plan
from foldwise.jobs.workers import train

with opened(Path(workspace)):
    train(load_plan(Path(plan)))"""


class Trainer:
    """Makes the kernels for the jobs of one run."""

    def __init__(self, job: Job) -> None:
        self.settings = settings = job.run.kaggle
        self.machine = settings.machine if model_named(job.run.model).neural else CPU
        name = getattr(job.run.settings, "encoder", None)
        self._from_hub = bool(
            name and settings.internet and not settings.encoder and not located(name).is_dir()
        )
        self._shipment = Shipment(
            job, encoder=not (settings.encoder or self._from_hub), downloads=not settings.internet
        )

    def _encoder(self) -> dict[str, Any] | None:
        """How the kernel finds an encoder that is in no bundle."""
        name = self._shipment.encoder
        if not name or not (self.settings.encoder or self._from_hub):
            return None
        folder = located(name) if located(name).is_dir() else encoders.revision(name)
        commit = folder.name if self._from_hub else None
        shown = name if self._from_hub else Path(name).name
        return {"name": shown, "commit": commit, "shape": shape_of(folder / "config.json")}

    def kernel(self, jobs: list[Job]) -> Kernel:
        bundles = [*self._shipment.bundles, *partial_results(jobs)]
        parameters = (
            f"{unpack_attached_code(bundles)}{machine_check([jobs[0].run], self.machine)}"
            "\nfrom foldwise.kaggle import in_session\n\n"
            f"in_session.stop_in_time({self.settings.hours!r}, STARTED)\n"
            f"plan = in_session.begin(KAGGLE, workspace, {self._shipment.plan(jobs)!r}, "
            f"{self._encoder()!r})\nworkspace = str(workspace)"
        )
        path = notebook_of(jobs[0].run)
        notebook = without_outputs(path) if path else _plain_notebook()
        cells = notebook["cells"]
        tagged = [number for number, cell in enumerate(cells) if is_parameters_cell(cell)]
        if not tagged:
            raise FoldwiseError(f"{path} has no cell tagged `parameters`: tag it")
        cells.insert(tagged[0] + 1, _cell("kaggle-begin", parameters))
        cells.append(_cell("kaggle-end", "in_session.end(KAGGLE, gpus)"))
        attach = (self.settings.encoder,) if self.settings.encoder else ()
        return Kernel(
            name=jobs[0].name,
            file_name=f"{jobs[0].name}.ipynb",
            source=json.dumps(notebook, indent=1),
            bundles=bundles,
            machine=self.machine,
            internet=self.settings.internet,
            hours=self.settings.hours,
            datasets=tuple(ref for ref in attach if ref.count("/") == 1),
            models=tuple(ref for ref in attach if ref.count("/") > 1),
        )


def _cell(name: str, source: str) -> dict[str, Any]:
    # Not tagged `injected-parameters`: Kaggle runs papermill too, which may replace such a cell.
    return {
        "cell_type": "code",
        "id": name,
        "metadata": {"tags": [name]},
        "source": source,
        "outputs": [],
        "execution_count": None,
    }


def _plain_notebook() -> dict[str, Any]:
    return {
        "cells": [_cell("parameters", ""), _cell("train", TRAIN)],
        "metadata": NOTEBOOK_METADATA,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
