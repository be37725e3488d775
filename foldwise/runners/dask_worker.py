"""What runs on a Dask worker. It is sent by value, so it imports nothing from Foldwise.

Each job has a process of its own: it runs the code that was sent, whatever the worker has
installed or imported, and frees its GPU memory when it ends.
"""

import io
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections import deque
from pathlib import Path
from typing import Any

from distributed import Reschedule, WorkerPlugin

LOG_LINES = 25
# The job ends when its input closes, so a killed worker leaves nothing running.
JOB = """
import os, sys, threading
from pathlib import Path

threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened
from foldwise.jobs.job import load_plan
from foldwise.runners import local

try:
    with opened(Path.cwd()):
        local.run(load_plan(Path("plan.json")))
except FoldwiseError as error:
    sys.exit(str(error))
"""


class Workspace(WorkerPlugin):
    """The scheduler keeps this, and gives it to workers that join later too."""

    def __init__(self, archives: list[bytes]) -> None:
        self.archives = archives
        self.processes: list[subprocess.Popen[str]] = []

    def setup(self, worker: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=worker.local_directory)).absolute()
        while self.archives:
            zipfile.ZipFile(io.BytesIO(self.archives.pop())).extractall(self.folder)

    def teardown(self, worker: Any) -> None:
        for process in self.processes:
            process.terminate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def execute(self, plan: str, wanted: dict[str, str]) -> tuple[bytes, str | None]:
        """Returns an archive of the `wanted` paths under new names, and a failed job's log."""
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as folder:
            shutil.copytree(self.folder, folder, copy_function=os.link, dirs_exist_ok=True)
            Path(folder, "plan.json").write_text(plan)
            # The bundled library comes first, for the job and for its notebook's kernel.
            search_path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
            with subprocess.Popen(
                [sys.executable, "-c", JOB],
                cwd=folder,
                env=os.environ | {"PYTHONPATH": search_path},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as process:
                self.processes.append(process)
                tail: deque[str] = deque(maxlen=LOG_LINES)
                for line in process.stdout or ():
                    print(line, end="", flush=True)  # into the worker's own log
                    tail.append(f"\n    {line.rstrip()}")
                process.wait()
            if process.returncode == -signal.SIGTERM:  # the worker's time is up, not the job's
                raise Reschedule
            packed = io.BytesIO()
            with zipfile.ZipFile(packed, "w") as archive:
                for name, source in wanted.items():
                    top = Path(folder, source)
                    for file in filter(Path.is_file, [top, *top.rglob("*")]):
                        archive.write(file, Path(name, file.relative_to(top)))
        failed = f"exit status {process.returncode}; its log ends:{''.join(tail)}"
        return packed.getvalue(), failed if process.returncode else None
