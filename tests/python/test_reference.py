"""Against solutions computed with 100 digits."""

import json
from pathlib import Path

import numpy as np
import pytest

from lusi import LusiClassifier

CASES = json.loads((Path(__file__).parents[1] / "data" / "cases.json").read_text())


def backends(case):
    one_feature = len(case["x"][0]) == 1
    return ["dense", "chain"] if one_feature and case["options"]["kernel"] == "ink" else ["dense"]


@pytest.mark.parametrize(
    ("case", "backend"),
    [pytest.param(c, b, id=f"{c['name']}, {b}") for c in CASES for b in backends(c)],
)
def test_reference_case(case, backend):
    predicates = np.array(case["predicates"])
    model = LusiClassifier(
        **case["options"],
        invariants=(lambda X: predicates) if predicates.size else None,
        scaling=None,
        backend=backend,
    ).fit(case["x"], case["y"])
    assert model.summary_["status"] == "solved"
    assert model.summary_["backend"] == backend
    for rows, expected, tolerance in (("x", "fitted", 1e-6), ("query", "at_query", 1e-5)):
        values = model.decision_function(case[rows]) + 0.5
        np.testing.assert_allclose(values, case[expected], rtol=0, atol=tolerance)
