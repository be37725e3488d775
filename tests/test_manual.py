"""The manual's examples work as they are printed, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.cli import commands
from tests.tiny import ROOT
from tests.workspaces import editing_params

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_examples_of_extending_make_one_competition(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    examples = dict(re.findall(r"<!-- (\S+) -->\n```python\n(.*?)```", page, re.DOTALL))
    assert len(examples) == 4
    folder = tmp_path / "workspace"
    assert commands.main(["init", str(folder)]) == 0
    for name, source in examples.items():
        (folder / name).write_text(source)
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, 200)
    words = ["", "awful", "poor", "fair", "good", "superb"]
    texts = [f"{words[n]} w{rng.integers(1e6)} v{rng.integers(1e6)} http://a.b" for n in stars]
    rows = pd.DataFrame({"id": range(200), "review": texts, "rating": ["*" * n for n in stars]})
    train, test = rows[:140], rows[140:].drop(columns="rating")
    keys = {"metric": "kappa", "preset": "quick", "name": "r", "folds": 2}
    foldwise.fit(train=train, test=test, workspace=folder, **keys)
    with editing_params(folder) as document:
        document["runs"]["r-average"] = {"competition": "r", "model": "average", "shrink": 0.1}
    result = foldwise.fit("r", workspace=folder)

    assert result.metric == "kappa" and result.cv > 0.95
    assert result.submission()["rating"].tolist() == rows["rating"][140:].tolist()
    assert "custom:links" in (folder / "work/r/features/names.json").read_text()
    shrunk = 0.9 * stars[:140].mean() + 0.05
    assert result.predictions("average").iloc[0, -1] == pytest.approx(shrunk, abs=0.05)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / Path(file) if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
