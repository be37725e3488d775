"""Fine-tuning beside a tuned `Trainer`, and prediction beside OpenVINO and ONNX Runtime.

Both sides train every weight for one epoch on the same rows, with tokenising and loading timed.
The score is the AUC on held-out rows. These rows need only prepared files and an encoder.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from sklearn.metrics import roc_auc_score

from benchmarks import runtimes, tuned_trainer
from benchmarks.harness import Row, Setup
from benchmarks.workspaces import prepared
from foldwise.core.dataset import Dataset, Predictions
from foldwise.models.transformer import Transformer, TransformerModel
from foldwise.text.alignment import character_values, token_means

Work = Callable[[], float | None]


@dataclass(frozen=True)
class Case:
    competition: str
    batch_size: int
    max_length: int
    cpu_rows: int  # a GPU takes the whole training fold

    def rows(self, setup: Setup) -> tuple[Dataset, Dataset]:
        rows = prepared(setup.data, self.competition).rows("train")
        random = np.random.default_rng(0)
        count = setup.scale * (len(rows) if torch.cuda.is_available() else self.cpu_rows)
        train = random.permutation(rows.trained_in(0))[: max(1, int(count))]
        held = random.permutation(rows.validated_in(0))[: max(1, int(count / 4))]
        return rows.take(train), rows.take(held)


def _rate(setup: Setup) -> float:
    return 1e-4 if "minilm" in setup.encoder.lower() else 3e-5


def _auc(rows: Dataset, predictions: Predictions) -> float:
    return float(roc_auc_score(rows.targets.ravel(), predictions.ravel()))


def _our_model(
    case: Case, setup: Setup, rows: Dataset, precision: Any = "auto"
) -> TransformerModel:
    settings = Transformer(
        encoder=setup.encoder,
        epochs=1,
        batch_size=case.batch_size,
        max_length=case.max_length,
        learning_rate=_rate(setup),
        long_text="head",
        precision=precision,
    )
    return TransformerModel(rows.task, settings, seed=0)


def ours(case: Case, setup: Setup) -> Work:
    train, held = case.rows(setup)

    def work() -> float:
        model = _our_model(case, setup, train)
        with tempfile.TemporaryDirectory() as scratch:
            model.fit(train, Path(scratch))
        return _auc(held, model.predict(held.unlabelled()))

    return work


def beside_a_busy_process(case: Case, setup: Setup) -> Work:
    alone = ours(case, setup)

    def work() -> float | None:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                return alone()
            finally:
                busy.kill()

    return work


def _examples(case: Case, tokenizer: Any, rows: Dataset) -> tuple[list[dict[str, Any]], Any]:
    texts, tagging = [field.tolist() for field in rows.texts], rows.task.per_character
    windows = {"stride": case.max_length // 8, "return_overflowing_tokens": True} if tagging else {}
    encoded = tokenizer(
        *texts,
        truncation=True,
        max_length=case.max_length,
        return_offsets_mapping=tagging,
        **windows,
    )
    labels: list[Any] = rows.classes.tolist()
    if tagging:
        marks, labels = np.split(rows.targets[:, 0], rows.starts[1:-1]), []
        places = zip(encoded["overflow_to_sample_mapping"], encoded["offset_mapping"], strict=True)
        for row, spans in places:
            targets = token_means(marks[row][:, None], *np.array(spans).T)[:, 0]
            labels.append((targets >= 0.5).astype(int).tolist())
    names = [name for name in tokenizer.model_input_names if name in encoded]
    return [
        {n: encoded[n][i] for n in names} | {"labels": y} for i, y in enumerate(labels)
    ], encoded


def trainer(case: Case, setup: Setup) -> Work:
    train, held = case.rows(setup)
    tagging = train.task.per_character
    head = getattr(transformers, f"AutoModelFor{'Token' if tagging else 'Sequence'}Classification")
    pad = getattr(
        transformers, "DataCollator" + ("ForTokenClassification" if tagging else "WithPadding")
    )
    new_trainer = transformers.Trainer  # imported before the clock starts, as ours is

    def work() -> float:
        tokenizer = transformers.AutoTokenizer.from_pretrained(setup.encoder)
        with tempfile.TemporaryDirectory() as scratch:
            arguments = tuned_trainer.arguments(scratch, case.batch_size, _rate(setup))
            network = head.from_pretrained(setup.encoder, num_labels=max(2, train.task.width))
            learner = new_trainer(
                network, arguments, pad(tokenizer), _examples(case, tokenizer, train)[0]
            )
            learner.remove_callback(transformers.PrinterCallback)
            learner.train()
            learner.args.train_sampling_strategy = "sequential"  # or it would shuffle these too
            examples, encoded = _examples(case, tokenizer, held)
            probabilities = torch.tensor(learner.predict(examples).predictions).softmax(-1).numpy()
        if not tagging:
            return _auc(held, probabilities[:, -held.task.width :])
        rows, spans = np.array(encoded["overflow_to_sample_mapping"]), encoded["offset_mapping"]
        predictions = []
        for row, size in enumerate(held.sizes):
            own = np.flatnonzero(rows == row)
            tokens = np.concatenate([probabilities[n, : len(spans[n]), 1] for n in own])
            starts, ends = np.concatenate([spans[n] for n in own]).T
            values = character_values(tokens[:, None], starts, ends, np.array([0, size]))
            predictions.append(values[:, 0])
        return _auc(held, np.concatenate(predictions))

    return work


def our_predictions(precision: Any, setup: Setup) -> Work:
    rows = runtimes.questions(setup)
    model = _our_model(SHORT, setup, rows, precision)
    model.assemble(model.new_network(rows))
    model.calibrate(rows)
    model.predict(rows.take(np.arange(min(len(rows), 1000))))  # as the peers are warmed by tuning

    def work() -> None:
        model.predict(rows)

    return work


SHORT = Case("quora", 32, 128, 4000)
CASES = {
    "finetune": ("Fine-tuning on Quora, 32 rows a step", SHORT),
    "finetune-256": ("The same, 256 rows a step", Case("quora", 256, 128, 4000)),
    "finetune-pairs": ("FNC-1 pairs at 512 tokens", Case("fnc-1", 16, 512, 160)),
    "finetune-spans": ("Propaganda in windows of 256 tokens", Case("propaganda", 8, 256, 48)),
}
ROWS = [
    *(
        Row(name, work, "`Trainer`, tuned", partial(ours, case), partial(trainer, case))
        for name, (work, case) in CASES.items()
    ),
    Row(
        "finetune-busy",
        "Fine-tuning on Quora beside one busy process",
        "Ours, alone",
        partial(beside_a_busy_process, SHORT),
        partial(ours, SHORT),
    ),
    Row(
        "score",
        "Predicting 10,000 questions, one encoder",
        "OpenVINO",
        partial(our_predictions, "auto"),
        runtimes.openvino,
    ),
    Row(
        "score-int8",
        "The same with `precision: int8`",
        "ONNX Runtime, int8",
        partial(our_predictions, "int8"),
        runtimes.onnx_runtime,
    ),
]
