"""The peers in prediction on a CPU: OpenVINO in bf16 and ONNX Runtime in int8.

They need `pip install onnx onnxruntime openvino`. Each reads the encoder as an ONNX file, which
is exported once, before the clock starts. Only that run's peak memory includes PyTorch's.
"""

import os
import timeit
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from benchmarks.harness import Setup
from benchmarks.workspaces import HOME, prepared
from foldwise.core.dataset import Dataset
from foldwise.core.files import replacing

# Both libraries report their use to their makers unless told not to before they load.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
THREADS = int(os.environ.get("OMP_NUM_THREADS", 0))  # as PyTorch has them; 0 is one a core
MAX_LENGTH = 128
INPUTS = ("input_ids", "attention_mask")


def questions(setup: Setup) -> Dataset:
    """Distinct Quora questions."""
    rows = prepared(setup.data, "quora").rows("train")
    rows = rows.take(np.arange(int(setup.scale * 10_000)) % len(rows)).unlabelled()
    suffixes = (" " + rows.frame.index.astype(str)).where(rows.frame["id"].duplicated(), "")
    rows.frame[rows.text_columns[0]] = rows.text + suffixes
    return rows


def _export(encoder: str, folder: Path) -> None:
    import torch
    import transformers

    folder.mkdir(parents=True, exist_ok=True)
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, attn_implementation="eager"
    )
    ids = torch.arange(5, 21).view(2, 8)
    torch.onnx.export(
        network,
        (ids, (ids < 19).long()),
        folder / "fp32.onnx",
        input_names=list(INPUTS),
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    # Fusing the graph first, with `onnxruntime.transformers.optimizer`, makes it a fifth slower.
    with replacing(folder / "int8.onnx") as draft:
        import_module("onnxruntime.quantization").quantize_dynamic(folder / "fp32.onnx", draft)


def _exported(setup: Setup) -> Path:
    folder = HOME / "onnx" / Path(setup.encoder).name
    if not (folder / "int8.onnx").exists():
        _export(setup.encoder, folder)
    return folder


def _tuned(setup: Setup, run: Callable[[dict[str, Any]], Any]) -> Callable[[], None]:
    """Tokenise, sort by length and predict, at the batch size that is fastest on a sample."""
    texts = questions(setup).text.tolist()
    tokenizer = Tokenizer.from_file(str(_exported(setup) / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_LENGTH)

    def predict(some: list[str], size: int) -> None:
        tokens = sorted((each.ids for each in tokenizer.encode_batch_fast(some)), key=len)
        for start in range(0, len(tokens), size):
            batch = tokens[start : start + size]
            mask = np.arange(len(batch[-1])) < np.array([[len(own)] for own in batch])
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = np.concatenate(batch)
            run(dict(zip(INPUTS, (ids, mask.astype(np.int64)), strict=True)))

    def seconds(size: int) -> float:
        return min(timeit.repeat(partial(predict, texts[:1000], size), number=1, repeat=2))

    return partial(predict, texts, min((8, 16, 32, 64), key=seconds))


def openvino(setup: Setup) -> Callable[[], None]:
    """It chooses bf16 where the CPU has it, as `precision: auto` does."""
    core, file = import_module("openvino").Core(), _exported(setup) / "fp32.onnx"
    return _tuned(setup, core.compile_model(file, "CPU", {"INFERENCE_NUM_THREADS": THREADS}))


def onnx_runtime(setup: Setup) -> Callable[[], None]:
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = runtime.InferenceSession(_exported(setup) / "int8.onnx", options)
    return _tuned(setup, partial(session.run, None))
