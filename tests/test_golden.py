"""A built-in model's predictions change only together with its `version`."""

import numpy as np
import pytest

from foldwise.models import model_named, model_names
from tests.golden import CASES, fitted, recorded


def test_every_built_in_model_is_guarded():
    # `imported` computes nothing, and its own tests fix what it reads.
    assert {*CASES, "imported"} == set(model_names())


@pytest.mark.parametrize(("name", "title"), [(n, title) for n in CASES for title in CASES[n]])
def test_predictions_are_those_of_the_version_in_every_call(name, title, tmp_path):
    model, rows = fitted(name, CASES[name][title], tmp_path)
    version = model_named(name).version
    expected = recorded(name).get(str(version), {}).get(title)
    assert expected, f"{name} has no record for version {version}: run `python -m tests.golden`"
    first = model.predict(rows)
    np.testing.assert_allclose(
        first.ravel(),
        expected,
        rtol=0,
        atol=3e-4 if model.neural else 5e-5,  # networks are saved in half precision
        err_msg=f"{name} no longer predicts what version {version} did. If that is intended, raise "
        f"{type(model).__name__}.version to {version + 1}, so that stored jobs are trained again, "
        "and run `python -m tests.golden`.",
    )

    # Neither other rows nor a caller who overwrites the result may affect later calls.
    kept = first.copy()
    first[:] = 0
    other = CASES[name][title].rows().take(np.arange(7)).unlabelled()
    if not rows.task.per_character:
        other.frame[rows.text_columns[0]] += " unheard-of wörds"
    model.predict(other)[:] = 0
    np.testing.assert_array_equal(model.predict(rows), kept)
