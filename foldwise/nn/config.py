"""The keys of what neural models share: the training loop, and the network over word vectors.

This module imports no PyTorch. The recurrent defaults are the papers', except for `vectors`,
which is a large download.
"""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.keys import changed, key

Cell = Literal["gru", "lstm"]
Matching = Literal["full", "max-pooling", "attentive", "max-attentive"]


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
class Recurrent(Training):
    epochs: int = changed(Training, "epochs", 10)
    learning_rate: float = changed(Training, "learning_rate", 1e-3)
    schedule: Literal["linear", "constant"] = changed(Training, "schedule", "constant")
    warmup: float = changed(Training, "warmup", 0.0)
    weight_decay: float = changed(Training, "weight_decay", 0.0)
    clip: float = changed(Training, "clip", 5.0)
    vectors: tuple[str, ...] = key(
        (),
        "Word vectors: files, `ARCHIVE.zip::MEMBER`, or published names such as `glove.6B.50d`. "
        "With none, 50 values a word are learnt from nothing.",
        file=True,
    )
    combine: Literal["mean", "concat"] = key("mean", "How several sets of vectors become one.")
    train_vectors: bool = key(False, "Train the vectors of words that occur twice or more.")
    hidden: int = key(100, "State size in one direction.", ge=1)
    classifier_hidden: int = key(50, "Size of the classifier's hidden layer.", ge=1)
    dropout: float = key(0.1, "Dropout on that layer.", ge=0, lt=1)
    max_length: int = key(200, "Words read of the text, or of a pair's second text.", ge=1)
    lead_length: int = key(50, "Words read of a pair's first text and the side columns.", ge=1)
    bundle: int = key(
        4, "Rows with the same second text that enter a batch together; 1: no grouping.", ge=1
    )
    features: bool = key(False, "Join the hand-crafted features to the neural ones.")


@dataclass(frozen=True, kw_only=True)
class Stance(Recurrent):
    cell: Cell = key("gru", "The recurrent cell.")
