"""Model files of the first format version must open in every release. Never remake them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lusi

DATA = Path(__file__).parents[1] / "data"
EXPECTED = json.loads((DATA / "models_v1.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_model_gives_what_it_gave(name):
    model, expected = lusi.load(DATA / "models_v1" / name), EXPECTED[name]
    assert type(model).__name__ == expected["estimator"]
    rows = (
        pd.DataFrame(expected["rows"]) if isinstance(expected["rows"], dict) else expected["rows"]
    )
    results = getattr(model, "predict_proba", model.predict)(rows)
    np.testing.assert_allclose(results, expected["results"], rtol=0, atol=expected["tolerance"])
