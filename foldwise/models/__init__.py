"""Models by name. Each is one file, here or in the workspace's `pipeline/models/`.

Every command reads the configs of its runs' models, so a built-in model's file imports PyTorch,
transformers and LightGBM only inside its methods.
"""

from foldwise.core.keys import changed, key
from foldwise.models.base import Model
from foldwise.models.discovery import model_named, model_names

__all__ = ["Model", "changed", "key", "model_named", "model_names"]
