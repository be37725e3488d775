"""Record the predictions of versions and cases that have none yet. Others are never rewritten."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from foldwise.models import model_named
from tests.golden import CASES, FOLDER, fitted, recorded

for name, cases in CASES.items():
    versions = recorded(name)
    current = versions.setdefault(str(model_named(name).version), {})
    for title in (title for title in cases if title not in current):
        with TemporaryDirectory() as folder:
            model, rows = fitted(name, cases[title], Path(folder))
            current[title] = [round(value, 5) for value in model.predict(rows).ravel().tolist()]
        print(f"recorded {name}, version {model.version}: {title}")
    text = re.sub(r"\n {6}|\n {4}(?=\])", "", json.dumps(versions, indent=2))  # a line to a case
    (FOLDER / f"{name}.json").write_text(text + "\n")
