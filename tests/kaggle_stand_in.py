"""A stand-in for Kaggle on loopback, for the real client to talk to.

It runs what is pushed: in a fresh folder and process that holds only the attached files.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, unquote, urlsplit

import pytest

from foldwise.kaggle import web
from tests.remote import install_another_foldwise

USER, KEY = "someone", "made-up-key-0123456789"
HOST = "http://localhost"  # the client's own name for a local server; the proxy leads here
PAGE = 4  # output files in a reply

# What DVC brings with it and Kaggle's image lacks, and what a kernel must do without.
ABSENT = ["dvc", "ruamel", "pygtrie", "flufl", "funcy", "diskcache", "papermill", "kaggle", "pip"]
# Makes a kernel's Python like Kaggle's: no network and fewer libraries.
SITECUSTOMIZE = f"""
import sys

sys.modules.update(dict.fromkeys({ABSENT!r}))

def offline(event, args):
    if event == "socket.getaddrinfo" and args[0] not in (None, "localhost", "127.0.0.1"):
        raise OSError("this kernel has no internet")
    if event == "socket.connect" and isinstance(args[1], tuple) and args[1][0] != "127.0.0.1":
        raise OSError("this kernel has no internet")

sys.addaudithook(offline)
"""
# Kaggle saves the notebook in the working folder as it runs.
RUN_NOTEBOOK = """
import nbclient, nbformat

notebook = nbformat.read("../src/code", 4)
save = lambda **_: nbformat.write(notebook, "__notebook__.ipynb")
nbclient.NotebookClient(notebook, on_cell_executed=save).execute()
"""


class Refusal(Exception):
    def __init__(self, status, message="refused"):
        self.status, self.message = status, message


@dataclass
class Kernel:
    request: dict
    folder: Path
    states: list = field(default_factory=lambda: ["QUEUED", "RUNNING"])  # told before it ends
    end: str | None = None
    log: str = ""

    @property
    def working(self):
        return self.folder / "working"


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        self.python = sys.executable
        # Folders with other versions of libraries, such as those of Kaggle's image.
        self.libraries = list(filter(None, [os.environ.get("FOLDWISE_KERNEL_LIBRARIES")]))
        self.calls = []  # the methods asked for, in order
        self.pauses = []  # seconds that the product would have slept
        self.faults = defaultdict(list)  # method: statuses or replies for its next calls
        self.lost = defaultdict(list)  # method: statuses that replace a reply after the work
        self.files = {}  # address's path: bytes
        self.competitions = {}  # slug: {"files": {name: bytes}, "metric", "accepted", "code"}
        self.models = {}  # ref: folder
        self.datasets, self.kernels, self.submissions, self.blobs = {}, {}, [], []
        self.processing = ["BLOBS_RECEIVED"]  # what a new dataset says before READY
        self.sessions, self.quota_left = 2, True
        self.empty = set()  # kernels that a refused push left behind
        self.versions = {}  # library: the version that a kernel finds, if not the installed one
        self.prelude = ""  # code that runs first in a kernel's processes
        self.run = self.execute  # failure cases put canned results here

    def answer(self, method, request):
        self.calls.append(method)
        if self.faults[method]:
            fault = self.faults[method].pop(0)
            if isinstance(fault, int):
                raise Refusal(fault)
            if isinstance(fault, Refusal):
                raise fault
            return fault
        reply = getattr(self, method)(request)
        if self.lost[method]:
            raise Refusal(self.lost[method].pop(0))
        return reply

    def _competition(self, request, entered=True):
        competition = self.competitions.get(request["competitionName"])
        if competition is None:
            raise Refusal(404, "Not found")
        if entered and not competition.get("accepted", True):
            raise Refusal(403, "You must accept this competition's rules")
        return competition

    def GetCompetition(self, request):
        competition = self._competition(request, entered=False)
        return {
            "evaluationMetric": competition.get("metric", ""),
            "isKernelsSubmissionsOnly": competition.get("code", False),
        }

    def DownloadDataFiles(self, request):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as packed:
            for name, content in self._competition(request)["files"].items():
                packed.writestr(name, content)
        self.files["/storage/archive.zip"] = archive.getvalue()
        return f"{HOST}/storage/archive.zip?signature=x"

    def StartBlobUpload(self, request):
        self.blobs.append(request.get("name") or request["fileName"])
        token = str(len(self.blobs) - 1)
        return {"token": token, "createUrl": f"{HOST}/upload/{token}"}

    StartSubmissionUpload = StartBlobUpload

    def CreateDataset(self, request):
        ref = f"{request['ownerSlug']}/{request['slug']}"
        folder = self.folder / "datasets" / ref
        folder.mkdir(parents=True)
        for token in (file["token"] for file in request["files"]):
            path = folder / self.blobs[int(token)]
            path.write_bytes(self.files[f"/upload/{token}"])
            if path.suffix in (".zip", ".tar"):  # as Kaggle does
                shutil.unpack_archive(path, folder)
                path.unlink()
        self.datasets[ref] = SimpleNamespace(
            request=request, folder=folder, states=list(self.processing)
        )
        return {"ref": ref, "status": "Ok"}

    def GetDatasetStatus(self, request):
        dataset = self.datasets.get(f"{request['ownerSlug']}/{request['datasetSlug']}")
        if dataset is None:
            raise Refusal(403, "Permission 'datasets.get' was denied")
        return {"status": dataset.states.pop(0) if dataset.states else "READY"}

    def SaveKernel(self, request):
        assert len(request["text"]) < 1e6
        assert request["slug"] == f"{USER}/{request['newTitle']}"
        assert len(request["newTitle"]) <= 50
        assert request["slug"] not in self.kernels, "pushed twice"
        if request["slug"] in self.empty:
            return {"error": "Notebook not found"}
        if reason := self._no_place(request):
            self.empty.add(request["slug"])
            return {"error": reason}
        kernel = Kernel(request, self.folder / "kernels" / request["newTitle"])
        kernel.working.mkdir(parents=True)
        self.kernels[request["slug"]] = kernel
        ready = {ref: d.folder for ref, d in self.datasets.items() if not d.states}
        reply = {"ref": request["slug"], "versionNumber": 1}
        for kind, known in (("dataset", ready), ("model", self.models)):
            for ref in request.get(f"{kind}DataSources", []):
                if ref in known:
                    shutil.copytree(known[ref], kernel.folder / "input" / f"{kind}s" / ref)
                else:  # a bad source does not fail the push
                    reply.setdefault(f"invalid{kind.title()}Sources", []).append(ref)
        for slug in request.get("competitionDataSources", []):
            (folder := kernel.folder / "input" / "competitions" / slug).mkdir(parents=True)
            for name, content in self.competitions[slug]["files"].items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
        return reply

    def _no_place(self, request):
        if request.get("enableGpu") and not self.quota_left:
            return "Maximum weekly GPU quota of 30.00 hours reached."
        if sum(kernel.end is None for kernel in self.kernels.values()) >= self.sessions:
            return f"Maximum batch GPU session count of {self.sessions} reached."
        return None

    def _kernel(self, request):
        ref = f"{request['userName']}/{request['kernelSlug']}"
        if ref in self.empty:
            raise Refusal(404, "Not found")
        kernel = self.kernels.get(ref)
        if kernel is None:
            raise Refusal(403, "Permission 'kernels.get' was denied")
        return kernel

    def GetKernelSessionStatus(self, request):
        kernel = self._kernel(request)
        if kernel.states:
            state = kernel.states.pop(0)
            return {} if state == "QUEUED" else {"status": state}
        kernel.end = kernel.end or self.run(kernel)
        return {"status": kernel.end}

    def ListKernelSessionOutput(self, request):
        kernel = self._kernel(request)
        files = [p for p in sorted(kernel.working.rglob("*")) if p.is_file()]
        files = [path for path in files if path.name != "__notebook__.ipynb"]
        start, listed = int(request.get("pageToken") or 0), []
        for path in files[start : start + PAGE]:
            self.files[f"/output{path}"] = path.read_bytes()
            name = path.relative_to(kernel.working).as_posix()
            listed.append({"fileName": name, "url": f"{HOST}/output{quote(str(path))}"})
        events = [{"stream_name": "stderr", "data": s} for s in kernel.log.splitlines(True)]
        more = {"nextPageToken": str(start + PAGE)} if start + PAGE < len(files) else {}
        return {"files": listed, "log": json.dumps(events), **more}

    def CreateSubmission(self, request):
        self._competition(request)
        self.submissions.append(
            {
                "ref": len(self.submissions) + 1,
                "description": request["submissionDescription"],
                "status": "PENDING",
                "request": request,
            }
        )
        return {"ref": len(self.submissions), "message": "Successfully submitted"}

    CreateCodeSubmission = CreateSubmission

    def ListSubmissions(self, request):
        self._competition(request)
        return {"submissions": self.submissions[::-1]}

    def GetSubmission(self, request):
        submission = self.submissions[request["ref"] - 1]
        reply = dict(submission)
        if reply["status"] == "PENDING":
            verdict = {"status": "COMPLETE", "publicScore": "0.75"}
            submission.update(self._competition(reply["request"]).get("verdict", verdict))
        return reply

    def execute(self, kernel):
        """A session that passes its time limit is killed and, at worst, keeps no output."""
        self._install(kernel.folder)
        (kernel.folder / "src" / "code").write_text(kernel.request["text"], encoding="utf-8")
        notebook = kernel.request["kernelType"] == "notebook"
        programs = [Path(self.python).parent, os.defpath]
        libraries = [kernel.folder / "site", *self.libraries]
        try:
            done = subprocess.run(
                [self.python, *(["-c", RUN_NOTEBOOK] if notebook else ["../src/code"])],
                cwd=kernel.working,
                env={
                    **{k: v for k, v in os.environ.items() if k.endswith("_THREADS")},
                    "PATH": os.pathsep.join(map(str, programs)),
                    "HOME": str(kernel.folder / "home"),
                    "TMPDIR": str(kernel.folder / "tmp"),
                    "PYTHONPATH": os.pathsep.join(map(str, libraries)),
                    "CUDA_VISIBLE_DEVICES": "",
                },
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=kernel.request.get("sessionTimeoutSeconds") or 12 * 3600,
            )
        except subprocess.TimeoutExpired:
            shutil.rmtree(kernel.working)
            return "CANCEL_ACKNOWLEDGED"
        kernel.log = done.stdout
        return "ERROR" if done.returncode else "COMPLETE"

    def _install(self, folder):
        for name in ("src", "site", "home", "tmp"):
            (folder / name).mkdir()
        install_another_foldwise(folder / "site")
        (folder / "site" / "sitecustomize.py").write_text(SITECUSTOMIZE + self.prelude)
        for name, version in self.versions.items():
            (record := folder / "site" / f"{name}-{version}.dist-info").mkdir()
            (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, status, content=b"", **headers):
        if isinstance(content, dict):
            content, headers["Content-Type"] = json.dumps(content).encode(), "application/json"
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def respond(self):
        site, path = self.server.site, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if self.command == "POST":
                reply = site.answer(path.rpartition("/")[2], json.loads(body))
                if isinstance(reply, str):
                    return self.reply(302, Location=reply)
                return self.reply(200, reply)
            if site.faults[self.command]:
                raise Refusal(site.faults[self.command].pop(0))
            if self.command == "PUT":
                site.files[path] = body
                return self.reply(200)
            if path not in site.files:
                raise Refusal(404)
            return self.reply(200, site.files[path])
        except Refusal as refusal:
            error = {"error": {"code": refusal.status, "message": refusal.message}}
            wait = {"Retry-After": 1} if refusal.status == 429 else {}
            return self.reply(refusal.status, error, **wait)

    do_GET = do_POST = do_PUT = respond


@contextmanager
def serving(folder):
    """Start a stand-in and lead the client to it alone, with a made-up account and home."""
    site = StandIn(folder)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as m,
    ):
        server.site = site
        for name in list(os.environ):
            if name.startswith("KAGGLE_") or name.lower().endswith("_proxy"):
                m.delenv(name)
        for scheme in ("http", "https"):
            m.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{server.server_port}")
        m.setenv("HOME", str(folder / "home"))
        m.setenv("KAGGLE_CONFIG_DIR", str(folder / "home" / "kaggle"))
        m.setenv("KAGGLE_API_ENVIRONMENT", "LOCALHOST")
        m.setenv("KAGGLE_USERNAME", USER)
        m.setenv("KAGGLE_KEY", KEY)
        m.setattr(web, "time", SimpleNamespace(sleep=site.pauses.append))
        if "kaggle" in sys.modules:  # it chooses its server once, on import
            assert "--local" in sys.modules["kaggle"].KaggleApi.args
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()


@pytest.fixture(name="site")
def site_fixture(tmp_path):
    with serving(tmp_path / "kaggle") as site:
        yield site
