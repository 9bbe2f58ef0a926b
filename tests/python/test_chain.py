"""The chain back end where the fit lies on its bounds over whole intervals."""

import numpy as np

from lusi import LusiClassifier


def test_crowded_bounds_and_invariants_hold_for_each_class():
    x = np.random.default_rng(0).random((20_000, 1))
    y = np.digitize(np.sin(20 * x[:, 0]), [-0.5, 0.5])
    options = {"v_matrix": "product", "regularization": 1e-3, "scaling": None}
    model = LusiClassifier("ink", invariants="moments:2", **options).fit(x, y)
    f = model.decision_function(x) + 0.5
    assert (model.summary_["backend"], model.summary_["status"]) == ("chain", "solved")
    assert model.summary_["active_bounds"] > 10_000
    assert abs(f - 0.5).max() < 0.5 + 1e-7
    np.testing.assert_allclose((x ** np.arange(3)).T @ (f - np.eye(3)[y]) / len(y), 0, atol=1e-8)
    assert model.score(x, y) > 0.99
