"""`foldwise oof`: out-of-fold predictions, in a file that `model: imported` reads."""

import json
from argparse import Namespace
from typing import Any

import numpy as np

from foldwise import params
from foldwise.api.predictions import predictions_frame
from foldwise.cli.outputs import refuse_to_overwrite
from foldwise.core.errors import FoldwiseError
from foldwise.core.sheets import write_sheet


def run(args: Namespace) -> None:
    settings = params.load()
    asked = {"train": args.output, "test": args.test_output, "dev": args.dev_output}
    outputs = {part: path for part, path in asked.items() if path}
    if len({path.resolve() for path in outputs.values()}) < len(outputs):
        raise FoldwiseError("two of the outputs are the same file: name one for each")
    for path in outputs.values():
        refuse_to_overwrite(path, settings)
        if path.suffix.lower() in (".parquet", ".json", ".jsonl", ".xlsx", ".tsv", ".gz", ".zip"):
            raise FoldwiseError(f"{path} would hold CSV: give it a name that ends in .csv")
    tables = {part: predictions_frame(settings, args.name, args.run, part) for part in outputs}
    for part, path in outputs.items():
        write_sheet(tables[part].map(_in_one_cell), path)
        print(f"Wrote {path}")


def _in_one_cell(value: Any) -> Any:
    """Spans, and the probabilities of a row's characters, are written as JSON lists."""
    if isinstance(value, np.ndarray):
        value = value.astype(float).round(5).tolist()
    return json.dumps(value) if isinstance(value, list) else value
