"""Any Hugging Face encoder, fine-tuned on single texts, pairs or spans."""

import re
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from pipeline import encoders
from pipeline.errors import UserError
from pipeline.neural.encoder import Encoder
from pipeline.neural.model import NeuralModel
from pipeline.neural.objective import Objective
from pipeline.neural.subwords import Subwords
from pipeline.neural.windows import Windows
from pipeline.rows import Rows
from pipeline.settings.neural import Transformer

_LAYER = re.compile(r"\.layers?\.(\d+)\.")
# New weights start from nothing, and a CRF's few must move by whole units within a short run.
HEAD_RATE, CRF_RATE = 10.0, 300.0


class TransformerModel(NeuralModel[Transformer]):
    def _open(self, path: Path, pretrained: bool) -> Encoder:
        source = path.as_posix()
        logging.set_verbosity_error()  # the list of unused pretraining heads alarms, to no purpose
        logging.disable_progress_bar()
        safely: dict[str, Any] = {"trust_remote_code": False}
        if not path.is_dir():
            safely["revision"] = encoders.revision(source).name  # the one in the job's hash
        try:
            self.tokenizer = AutoTokenizer.from_pretrained(source, **safely)
            if pretrained:
                body = AutoModel.from_pretrained(source, dtype=torch.float32, **safely)
            else:
                config = AutoConfig.from_pretrained(source, **safely)
                body = AutoModel.from_config(config, dtype=torch.float32, **safely)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise UserError(f"cannot load `encoder: {source}`: {cause}") from error
        self.subwords = Subwords(self.tokenizer)
        self.encoder = Encoder(body, self.task, self.settings)
        return self.encoder

    def new_network(self, rows: Rows) -> Encoder:
        return self._open(Path(self.settings.encoder).expanduser(), pretrained=True)

    def saved_network(self, folder: Path) -> Encoder:
        return self._open(folder, pretrained=False)

    def save_setup(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.encoder.body.config.save_pretrained(folder)

    def encode(self, rows: Rows) -> Windows:
        return Windows(rows, self.subwords, self.settings, self.encoder.limit)

    def describe(self, examples: Windows) -> dict[str, Any]:
        return {"truncated": examples.truncated / len(examples.rows)}

    def objective(self) -> Objective:
        if not self.settings.crf:
            return super().objective()
        from pipeline.neural.tagging import CrfObjective

        return CrfObjective(self.task, self.settings)

    def packs(self) -> bool:
        if self.settings.packing == "always" and not self.encoder.can_pack:
            raise UserError(f"{self.settings.encoder} cannot be packed: set `packing: auto`")
        auto = self.learner.device.gpu and self.encoder.can_pack
        return {"always": True, "never": False, "auto": auto}[self.settings.packing]

    def rate_factor(self, weight: str) -> float:
        if not weight.startswith("network.body."):
            return CRF_RATE if weight.startswith("objective.") else HEAD_RATE
        layers, layer = self.encoder.body.config.num_hidden_layers, _LAYER.search(weight)
        depth = layers - 1 - int(layer[1]) if layer else layers * ("embedding" in weight)
        return float(self.settings.layer_decay**depth)
