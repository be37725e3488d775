"""An encoder's revision, and those of its files that training reads."""

from fnmatch import fnmatch
from pathlib import Path

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import located

SETUP = [
    "config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "bpe.codes",
    "*.model",
]
WEIGHTS = ("model*.safetensors*", "pytorch_model*.bin*")  # the first kind that is there


def revision(name: str) -> Path:
    """A hub model's folder in the cache, which is named by its commit and has the config.

    A commit that is here already stays in use, or an edited model card would retrain every run.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        raise FoldwiseError(
            f"`encoder: {name}` is no folder here, and the Hugging Face hub did not give it "
            f"({type(error).__name__}): check the name and the network"
        ) from error
    return Path(config).parent


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    files = (file for file in sorted(folder.iterdir()) if file.is_file())
    return [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]


def files(name: str, commit: str | None = None) -> list[Path]:
    """The files of a folder, or of a hub model, which is downloaded if it is not here yet."""
    from huggingface_hub import snapshot_download

    for weights in WEIGHTS:
        folder = located(name)
        try:
            if not folder.is_dir():
                commit = commit or revision(name).name
                folder = Path(
                    snapshot_download(name, revision=commit, allow_patterns=[*SETUP, weights])
                )
        except OSError as error:
            raise FoldwiseError(
                f"the Hugging Face hub did not give `encoder: {name}` "
                f"({type(error).__name__}): check the network"
            ) from error
        if _matching(folder, [weights]):
            return _matching(folder, [*SETUP, weights])
    raise FoldwiseError(f"`encoder: {name}` has no model.safetensors or pytorch_model.bin")
