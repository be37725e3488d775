"""Tiny encoders and small workspaces, made offline."""

import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.dataset import Dataset
from foldwise.tasks import task_named

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "samples"


def tiny_tokenizer(kind):
    """WordPiece as BERT has it, or byte-level BPE as RoBERTa and ModernBERT have it."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    if kind in ("roberta", "modernbert"):
        pieces = special + sorted(pre_tokenizers.ByteLevel.alphabet())
        merges = [("Ġ", "g"), ("Ġ", "b")] if kind == "modernbert" else []  # "Ġ" is a space
        pieces += map("".join, merges)
        backend = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, merges))
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.post_processor = processors.RobertaProcessing(
            ("[SEP]", 2), ("[CLS]", 0), trim_offsets=kind == "roberta", add_prefix_space=False
        )
    else:
        letters = string.ascii_lowercase + string.digits
        words = ["good", "bad", "the", "and", "was", "day", "very", "not", *string.punctuation]
        pieces = [*special, *words, *letters, *(f"##{letter}" for letter in letters)]
        vocabulary = {piece: n for n, piece in enumerate(pieces)}
        backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        backend.normalizer = normalizers.BertNormalizer()
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        single, pair = "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"
        if kind == "xlnet":
            single, pair = "$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2"
        backend.post_processor = processors.TemplateProcessing(
            single, pair, [("[CLS]", 0), ("[SEP]", 2)]
        )
    names = ["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"]
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, **dict(zip(names, special, strict=True))
    )


def tiny_encoder(folder, kind="bert"):
    """Save an untrained encoder of a real architecture in `folder`, and return its path."""
    import torch
    from transformers import AutoConfig, AutoModel

    tokenizer = tiny_tokenizer(kind)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    usual = {"intermediate_size": 64, "max_position_embeddings": 130}
    ids = {"bos_token_id": 0, "eos_token_id": 2}
    own = {
        "xlnet": {"d_model": 32, "n_head": 2, "d_inner": 64, "d_head": 16},
        "distilbert": {"hidden_dim": 64, "max_position_embeddings": 130},
        "albert": usual | {"embedding_size": 16},
        "modernbert": usual | ids | {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    }.get(kind, usual)
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), pad_token_id=1, **shape, **own)
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_deberta_v3(folder):
    """As the real one is published: its tokenizer is `spm.model`, with no `tokenizer.json`."""
    import sentencepiece
    import torch
    from transformers import AutoConfig, AutoModel

    folder.mkdir(parents=True, exist_ok=True)
    special = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([*moods(200).text, string.ascii_lowercase]),
            model_writer=file,
            vocab_size=60,
            hard_vocab_limit=False,
            character_coverage=1.0,
            num_threads=1,
            minloglevel=2,
            **{f"{name}_id": number for number, name in enumerate(special)},
            **{f"{name}_piece": piece for name, piece in special.items()},
        )
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    config = AutoConfig.for_model(
        "deberta-v2",
        vocab_size=64,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        relative_attention=True,
        position_buckets=16,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type="p2c|c2p",
        position_biased_input=False,
        type_vocab_size=0,
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def dataset(task, texts, y=None, **columns):
    """Rows from a sequence of texts for each of the task's fields."""
    first, *others = texts
    fields = zip(task.text_columns, [first, *map(pd.Categorical, others)], strict=True)
    return Dataset(task, pd.DataFrame(dict(fields) | columns), y)


def with_second_text(rows, texts):
    task = replace(rows.task, fields=(*rows.task.fields, "second"))
    frame = rows.frame.assign(**{task.text_columns[1]: pd.Categorical(texts)})
    return replace(rows, task=task, frame=frame)


def moods(count, kind="binary", seed=0):
    """Rows whose label, value or span is the word "good" among a few other words."""
    random = np.random.default_rng(seed)
    filler = ["the", "and", "was", "day", "very"]
    labels = random.integers(0, 2, count)
    texts = []
    for label in labels:
        words = list(random.choice(filler, random.integers(1, 9)))
        words.insert(random.integers(0, len(words) + 1), "good" if label else "bad")
        texts.append(" ".join(words))
    numbers = np.arange(count)
    columns = {
        "id": numbers.astype(str),
        "group": numbers,
        "fold": numbers % 2,
        "excluded_fold": -1,
    }
    if kind == "spans":
        marks = "".join(texts).replace("good", "####")
        y = np.array([[mark == "#"] for mark in marks], np.float32)
        return dataset(task_named("spans")("span-f1"), [texts], y, **columns)
    task, y = {
        "binary": (task_named("binary")("f1", ("0", "1")), labels[:, None]),
        "multiclass": (task_named("multiclass")("accuracy", ("a", "b", "c")), np.eye(3)[labels]),
        "multilabel": (task_named("multilabel")("auc", ("a", "b")), np.eye(2)[labels]),
        "regression": (task_named("regression")("rmse", ("v",)), 1e5 + 1e3 * labels[:, None]),
    }[kind]
    return dataset(task, [texts], y.astype(np.float32), **columns)
