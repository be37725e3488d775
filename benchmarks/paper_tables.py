"""The three papers' tables: their figures, and the run that stands beside each row."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Line:
    label: str
    theirs: str  # the paper's figures for the table's `columns`; "-" where it gives none
    run: str  # in the `paper` preset
    keys: dict[str, Any] = field(default_factory=dict)  # changes to it
    gate_keys: dict[str, Any] = field(default_factory=dict)  # changes to its gates


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    lines: list[Line]
    ablation: bool = False


def stance() -> list[Table]:
    names = {
        "concatenated": "Encoder, concatenated",
        "reader-simple": "Attentive Reader, simple",
        "reader-full": "Attentive Reader, full",
        "bimpm": "BiMPM",
    }

    def ablation(title: str, *settings: tuple[str, dict[str, Any], str]) -> Table:
        lines = [
            Line(f"{names[run]}; {label}", figure, run, keys)
            for label, keys, figures in settings
            for run, figure in zip(names, figures.split(), strict=False)
            if figure != "-"
        ]
        return Table(title, ("Mean dev",), lines, ablation=True)

    main = [
        Line("Hand-crafted baseline", "- - .792 -", "baseline"),
        Line("Encoder, unconditional", ".801 .805 .799 .801", "unconditional"),
        Line("Encoder, conditional", ".795 .812 .802 .820", "conditional"),
        Line(names["concatenated"], ".827 .829 .820 .835", "concatenated"),
        Line(names["reader-simple"], ".824 .834 .814 .826", "reader-simple"),
        Line(names["reader-full"], ".837 .854 .852 .865", "reader-full"),
        Line(names["bimpm"], ".841 .848 .846 .856", "bimpm"),
        Line("BiMPM, all four matchings", "- - - -", "bimpm-all"),
        Line("Attentive Reader, full, with features", "- - - -", "reader-features"),
    ]
    return [
        Table("Table 5: FNC score", ("Mean dev", "Best dev", "Mean test", "Best test"), main),
        ablation(
            "Table 2: conditional cross-entropy",
            ("λ 0.5", {"conditional_weight": 0.5}, ".808 .811 .801 .835"),
            ("λ 1", {}, ".827 .824 .837 .841"),
        ),
        ablation(
            "Table 3: hidden sizes",
            ("100 and 50", {"hidden": 100, "classifier_hidden": 50}, ".785 .824 .837"),
            ("200 and 100", {"hidden": 200, "classifier_hidden": 100}, ".827 .777 .812"),
        ),
        ablation(
            "Table 4: words read of a body",
            ("200", {}, ".827 .824 .837"),
            ("400", {"max_length": 400}, ".830 .832 .833"),
            ("800", {"max_length": 800}, "- .807"),
        ),
        Table(
            "Section 4.2: vectors and cell",
            ("Mean dev",),
            [
                Line("Simple attention; trained", ".793", "reader-simple", {"train_vectors": True}),
                Line("Simple attention; LSTM", "-", "reader-simple", {"cell": "lstm"}),
            ],
            ablation=True,
        ),
    ]


def propaganda() -> list[Table]:
    def gated(label: str, theirs: str, gate: str, **gate_keys: Any) -> Line:
        return Line(label, theirs, "bert-crf-or", {"gate": [f"gate-{gate}"]}, gate_keys)

    columns, small = ("F1", "Precision", "Recall"), {"batch_size": 16}
    ensembles = [
        gated("XLNet", ".380 .317 .474", "xlnet"),
        gated("BERT", ".342 .298 .401", "bert"),
        gated("ALBERT", ".358 .283 .487", "albert"),
        gated("RoBERTa", ".378 .312 .482", "roberta"),
        Line("All four, majority", ".387 .294 .565", "bert-crf-majority"),
        Line("All four, mean", "- - -", "bert-crf-mean"),
        Line("XLNet OR RoBERTa", ".393 .343 .461", "bert-crf-or"),
        Line("XLNet AND RoBERTa", ".365 .319 .427", "bert-crf-and"),
    ]
    ungated, roberta = "bert-crf-ungated", {"gate": ["gate-roberta"]}
    steps = [
        Line("No gate, no oversampling", ".103 .098 .108", ungated, small | {"oversample": False}),
        Line("No gate, oversampling", ".227 .151 .459", ungated, small),
        Line("RoBERTa gate, oversampling", ".377 .324 .452", "bert-crf-or", small | roberta),
    ]
    # So many copies give the paper's numbers of positive sentences.
    copies = [
        gated("EDA, 57 copies", ".338 .325 .352", "roberta", augment=57),
        gated("EDA, 12 copies", ".359 .330 .394", "roberta", augment=12),
        gated("Oversampling", ".372 .311 .463", "roberta"),
    ]
    return [
        Table("Table 1: gate and oversampling", columns, steps),
        Table("Table 2: augmenting the gate's sentences", columns, copies, ablation=True),
        Table("Table 3: gates before BERT-CRF", columns, ensembles),
    ]


def quora() -> list[Table]:
    lines = [
        Line("LSTM + GRU", ".956 .635 .709 .670 -", "lstm-gru"),
        Line("BERT", ".959 .645 .765 .700 -", "bert"),
        Line("BERT + CNN", ".958 .639 .742 .687 -", "bert-cnn"),
        Line("BERT + Linear", ".956 .625 .749 .681 -", "bert-linear"),
    ]
    return [Table("Section 3.3", ("Accuracy", "Precision", "Recall", "F1", "AUC"), lines)]
