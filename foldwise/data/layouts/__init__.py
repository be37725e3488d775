"""Organisers' files into rows, and answers back into the organisers' format."""

from foldwise.config.competition import Competition
from foldwise.data.layouts.base import Layout
from foldwise.data.layouts.fnc import FncLayout
from foldwise.data.layouts.propaganda import PropagandaLayout
from foldwise.data.layouts.table import TableLayout

LAYOUTS: dict[str, type[Layout]] = {
    "table": TableLayout,
    "fnc-1": FncLayout,
    "propaganda": PropagandaLayout,
}


def layout_of(competition: Competition) -> Layout:
    return LAYOUTS[competition.data.layout](competition)
