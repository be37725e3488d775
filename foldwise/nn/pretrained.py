"""Loading a Hugging Face tokenizer and encoder, without running any code of theirs."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights
from transformers.utils import logging

from foldwise.core.errors import FoldwiseError
from foldwise.nn import encoders


def load_encoder(source: str, layers: int | None, pretrained: bool) -> tuple[Any, Any]:
    """The tokenizer and body in a folder or on the hub. Weights are read only if `pretrained`."""
    logging.set_verbosity_error()  # the list of unused pretraining heads alarms, to no purpose
    logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False}
    if not Path(source).is_dir():
        safely["revision"] = encoders.revision(source).name  # the one in the job's hash
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, **safely)
        config = AutoConfig.from_pretrained(source, **safely)
        if layers and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            if kinds := getattr(config, "layer_types", None):
                if len(set(kinds[:layers])) < len(set(kinds)):  # it could not be loaded again
                    raise FoldwiseError(f"{source} has several kinds of layer: raise `layers`")
                config.layer_types = kinds[:layers]
        if config.model_type == "modernbert":  # 5.0 prefers flash attention, which has no mask
            safely["attn_implementation"] = "sdpa"
        if pretrained:
            return tokenizer, AutoModel.from_pretrained(
                source, config=config, dtype=torch.float32, **safely
            )
        with no_init_weights():  # drawing them would take longer than reading the saved ones
            return tokenizer, AutoModel.from_config(config, dtype=torch.float32, **safely)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise FoldwiseError(f"cannot load `encoder: {source}`: {cause}") from error
