"""Any number of spans in each text."""

from foldwise.tasks.tagging import Tagging


class Spans(Tagging):
    kind = "spans"
    can_resample = True
    can_gate = True
    can_split_sentences = True
