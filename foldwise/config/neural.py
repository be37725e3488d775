"""Keys of the training loop, which every neural model has, and of the pretrained encoders."""

from dataclasses import MISSING, dataclass
from typing import Literal

from foldwise.core.keys import key


@dataclass(frozen=True, kw_only=True)
class Training:
    epochs: int = key(2, "Passes over the training rows.", ge=1)
    batch_size: int = key(32, "Rows, or windows, in one step.", ge=1)
    learning_rate: float = key(3e-5, "AdamW's peak learning rate.", gt=0)
    schedule: Literal["linear", "constant"] = key("linear", "The learning rate after warm-up.")
    warmup: float = key(0.06, "Share of the steps over which the rate rises.", ge=0, lt=1)
    weight_decay: float = key(0.01, "AdamW's decay of weight matrices.", ge=0)
    clip: float = key(1.0, "Largest gradient norm.", gt=0)
    undersample: float = key(
        1.0, "Share of the commonest class that each epoch draws anew.", gt=0, le=1
    )
    choose_epoch: float = key(
        0.0, "Share of training groups set aside to choose the best epoch; 0: the last.", ge=0, lt=1
    )
    average: float = key(
        0.0, "End on the mean of the weights over this last share of the steps.", ge=0, lt=1
    )
    conditional_label: str | None = key(
        None, "Multiclass: the class that conditional cross-entropy sets against the rest."
    )
    conditional_weight: float = key(1.0, "Its λ: the weight of telling the rest apart.", ge=0)
    precision: Literal["auto", "fp32", "bf16", "fp16"] = key(
        "auto",
        "`auto`: bf16 from compute capability 8, and scaled fp16 below. On a CPU it is fp32, "
        "or bf16 for an encoder if the CPU has AVX-512 BF16.",
    )
    checkpoint_seconds: float = key(180.0, "Time between checkpoints.", ge=0, hashed=False)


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
    layers: int | None = key(None, "Keep only this many of the encoder's lowest layers.", ge=1)
    dropout: float = key(0.1, "Dropout before the head.", ge=0, lt=1)
    encoder_dropout: bool = key(True, "Keep the encoder's own dropout on.")
    train_embeddings: bool = key(True, "Train the encoder's word embeddings.")
    frozen_layers: int = key(0, "Lowest layers that fine-tuning leaves, with the embeddings.", ge=0)
    layer_decay: float = key(1.0, "Each layer's rate, relative to the one above.", gt=0, le=1)
    packing: Literal["auto", "always", "never"] = key(
        "auto",
        "Do without padding, if the encoder allows it. `auto` packs rows into one fixed shape on "
        "a GPU, and into one line on a CPU. `always`: the fixed shape anywhere.",
    )


@dataclass(frozen=True, kw_only=True)
class Cosine:
    encoder: str = key(MISSING, "A sentence encoder's name or folder.", file=True, hub=True)
    max_length: int = key(128, "Tokens read from the start of each text.", ge=16)
