"""Any Hugging Face encoder, fine-tuned on single texts, pairs or spans."""

import re
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from foldwise.config.neural import Transformer
from foldwise.core.dataset import Dataset
from foldwise.core.errors import FoldwiseError
from foldwise.models.neural import NeuralModel
from foldwise.nn import encoders
from foldwise.nn.encoder import Encoder
from foldwise.nn.objective import Objective
from foldwise.nn.subwords import Subwords, ensure_frame
from foldwise.nn.windows import Windows

_LAYER = re.compile(r"\blayers?\.(\d+)\.")
# New weights start from nothing, and a CRF's few must move by whole units within a short run.
HEAD_RATE, CRF_RATE = 10.0, 300.0
# In a saved config: the model reads trimmed offsets, from its tokenizer exactly as it was saved.
# Models that lack it predict as they did when they were trained.
EXACT_TOKENS = "foldwise_exact_tokens"


def _height(weight: str, layers: int) -> int:
    """0 for embeddings, 1 for the lowest layer, and `layers` for the highest and what follows."""
    layer = _LAYER.search(weight)
    return int(layer[1]) + 1 if layer else layers * ("embedding" not in weight)


class TransformerModel(NeuralModel[Transformer]):
    cpu_bf16 = True

    def _load(self, path: Path, pretrained: bool) -> Any:
        """Set the tokenizer, and return the encoder's body."""
        source = path.expanduser().as_posix()
        logging.set_verbosity_error()  # the list of unused pretraining heads alarms, to no purpose
        logging.disable_progress_bar()
        safely: dict[str, Any] = {"trust_remote_code": False}
        if not Path(source).is_dir():
            safely["revision"] = encoders.revision(source).name  # the one in the job's hash
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(source, **safely)
            config = AutoConfig.from_pretrained(source, **safely)
            if (layers := self.settings.layers) and layers < config.num_hidden_layers:
                config.num_hidden_layers = layers
                if kinds := getattr(config, "layer_types", None):
                    if len(set(kinds[:layers])) < len(set(kinds)):  # it could not be loaded again
                        raise FoldwiseError(f"{source} has several kinds of layer: raise `layers`")
                    config.layer_types = kinds[:layers]
            if config.model_type == "modernbert":  # 5.0 prefers flash attention, which has no mask
                safely["attn_implementation"] = "sdpa"
            if pretrained:
                return AutoModel.from_pretrained(
                    source, config=config, dtype=torch.float32, **safely
                )
            return AutoModel.from_config(config, dtype=torch.float32, **safely)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise FoldwiseError(f"cannot load `encoder: {source}`: {cause}") from error

    def _open(self, path: Path, pretrained: bool) -> Encoder:
        body = self._load(path, pretrained)
        if body.config.model_type == "deberta-v2":
            ensure_frame(self.tokenizer)
        if pretrained:
            setattr(body.config, EXACT_TOKENS, True)
            self.subwords = Subwords(self.tokenizer)
        elif getattr(body.config, EXACT_TOKENS, False):
            self.subwords = Subwords(self.tokenizer, saved=path / "tokenizer.json")
        else:
            self.subwords = Subwords(self.tokenizer, trim=False)
        if frozen := self.settings.frozen_layers:
            for name, weight in body.named_parameters():
                weight.requires_grad_(_height(name, body.config.num_hidden_layers) > frozen)
        self.encoder = Encoder(body, self.task, self.settings)
        return self.encoder

    def new_network(self, rows: Dataset) -> Encoder:
        return self._open(Path(self.settings.encoder), pretrained=True)

    def saved_network(self, folder: Path) -> Encoder:
        return self._open(folder, pretrained=False)

    def save_setup(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.encoder.body.config.save_pretrained(folder)

    def encode(self, rows: Dataset) -> Windows:
        return Windows(rows, self.subwords, self.settings, self.encoder.limit)

    def describe(self, examples: Windows) -> dict[str, Any]:
        return {"truncated": examples.truncated / len(examples.rows)}

    def objective(self) -> Objective:
        if self.settings.crf:
            from foldwise.nn.tagging import CrfObjective

            return CrfObjective(self.task, self.settings)
        return super().objective()

    def packs(self) -> bool:
        if self.settings.packing == "always" and not self.encoder.can_pack:
            raise FoldwiseError(f"{self.settings.encoder} cannot be packed: set `packing: auto`")
        auto = self.learner.device.gpu and self.encoder.can_pack
        return {"always": True, "never": False, "auto": auto}[self.settings.packing]

    def rate_factor(self, weight: str) -> float:
        if not weight.startswith("network.body."):
            return CRF_RATE if weight.startswith("objective.") else HEAD_RATE
        layers = self.encoder.body.config.num_hidden_layers
        return float(self.settings.layer_decay ** (layers - _height(weight, layers)))
