"""The narrower vector paths, which this processor would otherwise never take."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = """
import json, naive, lusi
from lusi import _core
x, y = naive.draw(0, 150, 5)
fixed = {"regularization": 0.1, "bandwidth": 2, "invariants": "mean"}
models = [lusi.LusiClassifier(k, degree=2, **fixed) for k in ("rbf", "laplace", "ink", "poly")]
exact = [model.fit(x, y).decision_function(x[:37] + 0.01) for model in models]
exact.append(models[2].fit(x[:, :1], y).decision_function(x[:37, :1]))
auto = lusi.AutoLusiClassifier().fit(x, y).predict_proba(x + 0.01)
print(json.dumps([_core.instruction_set(), [f.tolist() for f in exact], auto.tolist()]))
"""


def results(**variables):
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": path} | variables
    return json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment))


@pytest.fixture(scope="module")
def widest():
    return results()


@pytest.mark.parametrize("name", ["baseline", "avx2"])
def test_a_narrower_path_gives_the_same_fits(name, widest):
    taken, exact, auto = results(LUSI_SIMD=name)
    assert taken == (name if widest[0] != "baseline" else "baseline")
    np.testing.assert_allclose(exact, widest[1], rtol=0, atol=1e-7)
    # The automatic model works in single precision.
    np.testing.assert_allclose(auto, widest[2], rtol=0, atol=1e-2)
