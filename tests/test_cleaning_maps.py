"""The workspace's contraction and misspelling tables."""

import json

import pandas as pd
import pytest

from foldwise.cleaning import format1
from foldwise.cleaning.cleaner import VERSION, Cleaner
from foldwise.cleaning.steps import STEPS
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import digest
from foldwise.core.workspace import opened
from foldwise.data.cleaning_maps import read_maps


@pytest.fixture
def maps(tmp_path):
    """The maps of a workspace that has one table of its own."""

    def read(content, table="misspellings", encoding="utf-8"):
        (tmp_path / "features").mkdir(exist_ok=True)
        (tmp_path / f"features/{table}.csv").write_bytes(content.encode(encoding))
        with opened(tmp_path):
            return read_maps()

    return read


def clean(maps, *texts):
    series = pd.Series(texts)
    cleaner = Cleaner.fit(series, ["contractions", "misspellings"], True, maps)
    return cleaner.apply(series).tolist()


@pytest.mark.parametrize(
    "content",
    [
        "before,after\nteh,the\nnan,not a number\n",
        "\ufeffbefore;after\r\nteh;the\r\nnan;not a number\r\n;\r\n",
        "sep=;\nbefore;after\nteh;the\nnan;not a number",
        "Before, After\nTeh, The\n\nnan , not  a number\nteh, the\n",
        'after\tnote\tbefore\nthe\t"seen, often"\tteh\nnot a number\t\tnan\n',
        "My own list,\n\nbefore,after\nteh,the\nnan,not a number\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_map(maps, content):
    found = maps(content)
    assert found.misspellings == {"teh": "the", "nan": "not a number"}
    assert found.contractions["isn't"] == "is not"  # from the template, as the workspace has none


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "must name the columns `before` and `after`"),
        ("teh,the\nwich,which\n", "header row is 'teh,the'"),
        ("before,after\nteh,the\nwich,\n", "row 3: 'wich' has nothing under `after`"),
        ("before,after\n,the\n", "row 2: '' can never match"),
        ("before,after\nin tact,intact\n", "row 2: 'in tact' can never match"),
        ("before,after\nteh,the\nTEH,tea\n", "row 3: 'TEH' becomes 'tea' here and 'the' in row 2"),
        ("before,after\nteh,the\nwich\n", "row 3: 1 cells where the header has 2"),
        ("before,after\nteh,the\ncafe,café\n", "line 3: this is not utf-8.*save it as CSV UTF-8"),
    ],
)
def test_a_faulty_table_is_named_with_its_row(maps, content, message):
    with pytest.raises(FoldwiseError, match=rf"misspellings.csv.*{message}"):
        maps(content, encoding="cp1252")


def test_entries_match_in_any_case_and_with_any_apostrophe(maps):
    maps("before,after\nY’know,you know\n", "contractions")
    found = maps("before,after\niphnoe,iPhone\néclar,éclair\n")
    assert clean(found, "y'know, Y`know: it isn't the iphnoe or the Éclar") == [
        "you know, You know: it isn't the iPhone or the Éclair"
    ]


def test_a_table_without_rows_replaces_nothing(maps):
    maps("before,after\n", "contractions")
    assert clean(maps("before,after\n"), "it isn't wierd") == ["it isn't wierd"]


def test_a_word_listed_as_its_own_replacement_is_not_corrected(maps):
    corpus = ["the hospital in question"] * 40 + ["the hospitall", "a qusetion", "the hopsital"]
    assert clean(maps("before,after\n"), *corpus)[-2:] == ["a question", "the hospital"]
    kept = clean(maps("before,after\nhopsital,hopsital\n"), *corpus)
    assert kept[-2:] == ["a question", "the hopsital"]


def test_a_format_1_cleaner_keeps_the_contractions_that_it_was_trained_with(maps, tmp_path):
    maps("before,after\nisn't,is so\n", "contractions")
    saved = {"steps": STEPS[:2], "english": True, "fixes": {"teh": "the"}, "changes": []}
    (tmp_path / "cleaning.json").write_text(json.dumps({"format": 1, **saved}))
    with opened(tmp_path):
        assert Cleaner.load(tmp_path).apply(pd.Series(["isn't teh"]))[0] == "is not the"
    assert digest(format1.contractions()) == "4f9a73174c56a961de6d"


def test_a_change_to_what_the_steps_do_raises_the_version(maps):
    """Jobs are hashed by `VERSION` and the maps, so only a new version trains them again."""
    maps("before,after\nisn't,is not\ndont,do not\n", "contractions")
    texts = pd.Series(
        [
            "It ISN’T teh “café” I dont like: ½ of ＄1,999… 👩🏽‍🚀 #9",
            "le café dont je parle est fermé à 7h",
            "".join(map(chr, range(0x20, 0x180))),
        ]
    )
    cleaner = Cleaner.fit(texts, STEPS, True, maps("before,after\nteh,the\n"))
    assert (VERSION, digest(cleaner.apply(texts).tolist())) == (1, "d95f12d8e0f7ecbbe848")
