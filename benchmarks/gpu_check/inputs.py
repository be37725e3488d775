"""Rows and encoders that are made on the spot, so that nothing is downloaded."""

import itertools
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from foldwise.core.dataset import Dataset, Predictions
from foldwise.core.errors import FoldwiseError
from foldwise.core.task import Task
from foldwise.tasks import task_named

SPECIAL = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>"}  # by RoBERTa's ids
CUES = ("bad", "good")
# Vocabulary, layers and attention heads. A head is 64 wide in both, so they use the same kernels.
BASE, SMALL = (50_265, 12, 12), (512, 2, 1)


@cache
def _words() -> list[str]:
    """Commonest first."""
    syllables = ["".join(pair) for pair in itertools.product("bdfgklmnprst", "aeiou")]
    return ["".join(word) for word in itertools.product(syllables, repeat=3)]


def make_encoder(folder: Path, shape: tuple[int, int, int]) -> None:
    """A RoBERTa with random weights, and a tokenizer that has one token for each word."""
    size, layers, heads = shape
    tokens = [*SPECIAL.values(), *CUES, *_words()][:size]
    backend = Tokenizer(models.WordLevel({t: n for n, t in enumerate(tokens)}, SPECIAL["unk"]))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", "attention_mask"],
        **{f"{name}_token": token for name, token in SPECIAL.items()},
    ).save_pretrained(folder)
    config = transformers.RobertaConfig(
        vocab_size=size,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        hidden_size=64 * heads,
        intermediate_size=256 * heads,
        max_position_embeddings=514,
        type_vocab_size=1,
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)


def _dataset(task: Task, texts: list[list[str]], y: Predictions) -> Dataset:
    first, *others = texts
    fields = zip(task.text_columns, [first, *map(pd.Categorical, others)], strict=True)
    numbers = np.arange(len(first))
    columns = {"id": numbers.astype(str), "group": numbers, "fold": 0, "excluded_fold": -1}
    return Dataset(task, pd.DataFrame(dict(fields) | columns), y.astype(np.float32))


def _binary(texts: list[list[str]], labels: Predictions) -> Dataset:
    task = task_named("binary")("auc", ("0", "1"), ("text", "second")[: len(texts)])
    return _dataset(task, texts, labels[:, None])


def made_up(kind: str, count: int, words: int, vocabulary: int, seed: int) -> Dataset:
    """Texts of log-normal lengths and Zipf-like words, of which a fifth are cues to the label.

    One cue in five misleads, so that predictions stay graded. Spans mark "good" as reliably.
    """
    random = np.random.default_rng(seed)
    labels = random.integers(0, 2, count)
    lexicon = np.array([*CUES, *_words()[: vocabulary - len(SPECIAL) - len(CUES)]], object)

    def texts() -> list[str]:
        lengths = np.ceil(random.lognormal(np.log(words), 0.5, count)).astype(int)
        drawn = 1 + ((len(lexicon) - 1) ** random.random(lengths.sum())).astype(int)
        cues = labels.repeat(lengths) ^ (random.random(len(drawn)) < 0.2)
        chosen = lexicon[np.where(random.random(len(drawn)) < 0.2, cues, drawn)]
        return [" ".join(text) for text in np.split(chosen, lengths.cumsum()[:-1])]

    if kind != "spans":
        return _binary(
            [texts() for _ in range(2 if kind == "pairs" else 1)], np.float32(1) * labels
        )
    tagged = texts()
    marked = re.sub("good", lambda _: "####" if random.random() < 0.8 else "good", "".join(tagged))
    marks = np.array(list(marked)) == "#"
    return _dataset(task_named("spans")("span-f1"), [tagged], marks[:, None])


@cache
def table(path: Path, text: str, target: str) -> pd.DataFrame:
    """The user's rows, shuffled. The label is whether the target has other than its usual value."""
    read = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=str)
    if missing := [name for name in (text, target) if name not in read]:
        raise FoldwiseError(
            f"{path} has no column '{missing[0]}': pass --text and --target from {list(read)}"
        )
    read = read.dropna(subset=[text, target]).sample(frac=1, random_state=0)
    if len(read) < 10:
        raise FoldwiseError(f"{path} has {len(read)} rows with a text and a target, and needs 10")
    labels = read[target] != read[target].mode()[0]
    return pd.DataFrame({"text": read[text].astype(str), "label": labels})


def drawn_from(rows: pd.DataFrame, count: int, words: int) -> Dataset:
    """The rows, repeated as needed. Shorter texts than `words` are repeated within a row too."""
    median = max(rows["text"][:1000].str.split().str.len().median(), 1)
    chosen, copies = rows.iloc[np.arange(count) % len(rows)], max(1, int(words / median))
    texts = [" ".join([text] * copies) for text in chosen["text"]]
    return _binary([texts], chosen["label"].to_numpy())
