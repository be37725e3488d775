"""Organisers' files into rows, and answers back into the organisers' format."""

from pipeline.competitions.base import Layout
from pipeline.competitions.fnc import FncLayout
from pipeline.competitions.propaganda import PropagandaLayout
from pipeline.competitions.tabular import TableLayout
from pipeline.settings.competition import Competition

LAYOUTS: dict[str, type[Layout]] = {
    "table": TableLayout,
    "fnc-1": FncLayout,
    "propaganda": PropagandaLayout,
}


def layout_of(competition: Competition) -> Layout:
    return LAYOUTS[competition.data.layout](competition)
