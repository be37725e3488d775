"""ModernBERT on packed sequences, whose global and sliding layers each need their own mask."""

from typing import Any

from torch import Tensor


def masks(body: Any, same_example: Tensor, positions: Tensor) -> dict[str, Tensor]:
    """By kind of layer, from a (sequences, 1, tokens, tokens) mask and each token's position."""
    distance = (positions[:, :, None] - positions[:, None, :]).abs()[:, None]
    near = distance <= body.config.local_attention // 2
    return {"full_attention": same_example, "sliding_attention": same_example & near}


def adapt(body: Any) -> None:
    """Under transformers 5.0, which Kaggle's image has, make `body` take `masks` as later ones do.

    That version builds both masks itself from a padding mask. It would also call
    `torch.compile` inside a CUDA graph.
    """
    if not hasattr(body, "_update_attention_mask"):
        return
    from_padding = body._update_attention_mask

    def both(mask: Any, **options: Any) -> tuple[Tensor, Tensor]:
        if isinstance(mask, dict):
            return mask["full_attention"], mask["sliding_attention"]
        return from_padding(mask, **options)

    body._update_attention_mask = both
    body.config.reference_compile = False
