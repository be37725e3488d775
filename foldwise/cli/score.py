"""`foldwise score`: a submission against the right answers."""

import json
from argparse import Namespace

from foldwise import params
from foldwise.data.layouts import layout_of
from foldwise.metrics.builtin import companions
from foldwise.metrics.definition import as_array, truth_of


def run(args: Namespace) -> None:
    layout = layout_of(params.load().competition(args.name))
    metric, gold = layout.metric, layout.read_gold(args.gold)
    answers = layout.answers_to_score(args.submission, gold)
    score = metric.score(gold, answers)
    beside = companions(truth_of(gold), as_array(answers), gold.task)
    if args.json:
        print(json.dumps({"metric": metric.name, "score": score, **beside}))
    else:
        print("\n".join(f"{n}: {value:.6f}" for n, value in {metric.name: score, **beside}.items()))
