"""Any Hugging Face encoder, fine-tuned on single texts, pairs or spans."""

import re
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.core.keys import key
from foldwise.core.task import Task
from foldwise.core.workspace import located
from foldwise.models.neural import NeuralModel
from foldwise.nn.config import Training
from foldwise.nn.packing import Packing

if TYPE_CHECKING:
    from foldwise.nn.encoder import Encoder
    from foldwise.nn.fused import Ranges
    from foldwise.nn.objective import Objective
    from foldwise.nn.step import Step
    from foldwise.nn.windows import Windows

_LAYER = re.compile(r"\blayers?\.(\d+)\.")
# New weights start from nothing, and a CRF's few must move by whole units within a short run.
HEAD_RATE, CRF_RATE = 10.0, 300.0
# In a saved config: the model reads trimmed offsets, from its tokenizer exactly as it was saved.
# Models that lack it predict as they did when they were trained.
EXACT_TOKENS = "foldwise_exact_tokens"
# Likewise: on a CPU the model runs as a `FusedEncoder`, which rounds differently.
FUSED = "foldwise_fused"
RANGES = "ranges.safetensors"  # of the dense layers' inputs, under `precision: int8`
RANGE_ROWS, RANGE_TOKENS = 1000, 16_000  # the most that they are taken from


@dataclass(frozen=True, kw_only=True)
class Transformer(Training):
    encoder: str = key(MISSING, "A Hugging Face encoder's name or folder.", file=True, hub=True)
    max_length: int = key(128, "Tokens in one row or window.", ge=16)
    long_text: Literal["head", "head-tail", "windows", "best-sentences"] = key(
        "head-tail",
        "What is read of a longer text. `best-sentences` picks those of a pair's second text "
        "that match the first. Spans and substrings always use windows.",
    )
    overlap: float = key(0.125, "Share of a window that the next one repeats.", ge=0, le=0.5)
    pooling: Literal["mean", "cls", "max"] = key("mean", "How tokens become one vector.")
    head: Literal["linear", "hidden", "cnn"] = key(
        "linear", "`hidden` adds a layer after pooling; `cnn` convolves and max-pools the tokens."
    )
    crf: bool = key(False, "Spans and substrings: a CRF with learned transitions on top.")
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = key(
        "auto",
        "`auto`: bf16 from compute capability 8 and on a CPU with AVX-512 BF16, scaled fp16 on "
        "older GPUs, and fp32 on other CPUs. `int8` trains as `auto`, and predicts with 8-bit "
        "products on a CPU with AVX-512 VNNI.",
    )  # type: ignore[assignment]
    layers: int | None = key(None, "Keep only this many of the encoder's lowest layers.", ge=1)
    dropout: float = key(0.1, "Dropout before the head.", ge=0, lt=1)
    encoder_dropout: bool = key(True, "Keep the encoder's own dropout on.")
    train_embeddings: bool = key(True, "Train the encoder's word embeddings.")
    frozen_layers: int = key(0, "Lowest layers that fine-tuning leaves, with the embeddings.", ge=0)
    layer_decay: float = key(1.0, "Each layer's rate, relative to the one above.", gt=0, le=1)
    packing: Literal["auto", "always", "never"] = key(
        "auto",
        "Do without padding, if the encoder allows it. `auto` packs rows into one fixed shape on "
        "a GPU, and into one flat sequence on a CPU. `always`: the fixed shape anywhere.",
    )


def _height(weight: str, layers: int) -> int:
    """0 for embeddings, 1 for the lowest layer, and `layers` for the highest and what follows."""
    layer = _LAYER.search(weight)
    return int(layer[1]) + 1 if layer else layers * ("embedding" not in weight)


class TransformerModel(NeuralModel[Transformer]):
    version = 2
    notebook = "transformer"
    cpu_bf16 = True
    ranges: "Ranges | None" = None

    @classmethod
    def problem(cls, config: Transformer, task: Task) -> str | None:
        if config.crf and not task.per_character:
            return "`crf` is for tagging spans"
        if config.layers and config.frozen_layers >= config.layers:
            return "`frozen_layers` leaves none of its `layers` to train: lower it"
        return super().problem(config, task)

    def _open(self, source: str, pretrained: bool) -> "Encoder":
        from foldwise.nn.device import Device
        from foldwise.nn.encoder import Encoder
        from foldwise.nn.pretrained import load_encoder
        from foldwise.nn.subwords import Subwords, ensure_frame

        settings = self.settings
        self.tokenizer, body = load_encoder(source, settings.layers, pretrained)
        if body.config.model_type == "deberta-v2":
            ensure_frame(self.tokenizer)
        if pretrained:
            setattr(body.config, EXACT_TOKENS, True)
            setattr(body.config, FUSED, True)
            self.subwords = Subwords(self.tokenizer)
        elif getattr(body.config, EXACT_TOKENS, False):
            self.subwords = Subwords(self.tokenizer, saved=Path(source) / "tokenizer.json")
        else:
            self.subwords = Subwords(self.tokenizer, trim=False)
        if frozen := settings.frozen_layers:
            for name, weight in body.named_parameters():
                weight.requires_grad_(_height(name, body.config.num_hidden_layers) > frozen)
        if not settings.train_embeddings:
            body.get_input_embeddings().requires_grad_(False)
        self.encoder = Encoder(
            body,
            self.task,
            pooling=settings.pooling,
            head=settings.head,
            dropout=settings.dropout,
            encoder_dropout=settings.encoder_dropout,
            unpad=settings.packing == "auto" and not Device.choose(settings.precision).gpu,
            fuse=getattr(body.config, FUSED, False) and settings.precision != "fp16",
        )
        return self.encoder

    def new_network(self, rows: Dataset) -> "Encoder":
        folder = located(self.settings.encoder)
        source = str(folder) if folder.is_dir() else self.settings.encoder
        return self._open(source, pretrained=True)

    def saved_network(self, folder: Path) -> "Encoder":
        from safetensors.torch import load_file

        encoder = self._open(str(folder), pretrained=False)
        if self.settings.precision == "int8" and encoder.fused:
            self.ranges = load_file(folder / RANGES)
            encoder.fused.quantise(self.ranges)
        return encoder

    def save_setup(self, folder: Path) -> None:
        from safetensors.torch import save_file

        if self.ranges:
            save_file(self.ranges, folder / RANGES)
        self.tokenizer.save_pretrained(folder)
        self.encoder.body.config.save_pretrained(folder)

    def encode(self, rows: Dataset) -> "Windows":
        from foldwise.nn.windows import Windows

        settings = self.settings
        limit = self.encoder.limit(settings.max_length)
        return Windows(rows, self.subwords, limit, settings.long_text, settings.overlap)

    def describe(self, examples: "Windows") -> dict[str, Any]:
        return {"truncated": examples.truncated / len(examples.rows)}

    def objective(self) -> "Objective":
        if self.settings.crf:
            from foldwise.nn.tagging import CrfObjective

            return CrfObjective(self.task, self.settings)
        return super().objective()

    def packs(self) -> bool:
        if self.settings.packing == "always" and not self.encoder.can_pack:
            raise FoldwiseError(f"{self.settings.encoder} cannot be packed: set `packing: auto`")
        auto = self.learner.device.gpu and self.encoder.can_pack
        return {"always": True, "never": False, "auto": auto}[self.settings.packing]

    def new_step(self, packing: Packing | None) -> "Step":
        from foldwise.nn.fused_step import FusedStep

        if not self.encoder.fused:
            return super().new_step(packing)
        return FusedStep(self.learner, self.settings, self.rate_factor, self.encoder.fused)

    def fit(self, rows: Dataset, scratch: Path) -> None:
        super().fit(rows, scratch)
        self.calibrate(rows)

    def calibrate(self, rows: Dataset) -> None:
        """Under `precision: int8`, take the scales of the 8-bit products from a sample of rows."""
        from foldwise.nn import fused, loop

        encoder = self.encoder
        if self.settings.precision != "int8" or not fused.supports(encoder.body.config):
            return
        sample = rows.take(np.random.default_rng(self.seed).permutation(len(rows))[:RANGE_ROWS])
        examples = self.encode(sample)
        enough = examples.row[examples.starts[:-1] < RANGE_TOKENS].max() + 1
        fast, encoder.fused = encoder.fused, None  # only the plain layers can be observed
        with fused.input_ranges(encoder.body) as self.ranges:
            loop.predict(self.learner, self.encode(sample.take(np.arange(enough))))
        encoder.fused = fast
        if fast:
            fast.quantise(self.ranges)

    def rate_factor(self, weight: str) -> float:
        if not weight.startswith("network.body."):
            return CRF_RATE if weight.startswith("objective.") else HEAD_RATE
        layers = self.encoder.body.config.num_hidden_layers
        return float(self.settings.layer_decay ** (layers - _height(weight, layers)))
