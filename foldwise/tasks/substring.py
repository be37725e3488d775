"""One part of each text."""

from foldwise.tasks.tagging import Tagging


class Substring(Tagging):
    kind = "substring"
