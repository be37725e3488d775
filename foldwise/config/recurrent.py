"""Keys of the recurrent models. Defaults are their papers', but for `vectors`, a large download."""

from dataclasses import dataclass
from typing import Literal

from foldwise.config.neural import Training
from foldwise.core.keys import changed, key

Matching = Literal["full", "max-pooling", "attentive", "max-attentive"]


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
    cell: Literal["gru", "lstm"] = key("gru", "The recurrent cell.")


@dataclass(frozen=True, kw_only=True)
class BiRnn(Stance):
    hidden: int = changed(Recurrent, "hidden", 200)
    classifier_hidden: int = changed(Recurrent, "classifier_hidden", 100)
    encoding: Literal["unconditional", "conditional", "concatenated"] = key(
        "concatenated", "Two texts read apart, the second from the first's state, or as one."
    )


@dataclass(frozen=True, kw_only=True)
class Reader(Stance):
    attention: Literal["simple", "full"] = key(
        "full", "Match each word with the first text's final state, or with all of its words."
    )


@dataclass(frozen=True, kw_only=True)
class Bimpm(Stance):
    matchings: tuple[Matching, ...] = key(("max-pooling",), "Kinds of matching.", min_length=1)
    perspectives: int = key(40, "Weighted cosines in each matching.", ge=1)


@dataclass(frozen=True, kw_only=True)
class LstmGru(Recurrent):
    epochs: int = changed(Recurrent, "epochs", 5)
    batch_size: int = changed(Recurrent, "batch_size", 64)
    hidden: int = changed(Recurrent, "hidden", 128)
    classifier_hidden: int = changed(Recurrent, "classifier_hidden", 16)
    max_length: int = changed(Recurrent, "max_length", 72)
