"""Input past a stated limit is refused before the work starts, so in little memory."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import resource, numpy as np, lusi
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
steps = np.arange(30_000)
cases = {
    "1000000": (np.zeros((2, 1_000_001)), [0, 1], None),
    "1000": (steps[:, None], steps % 1001, None),
    "10000": (np.eye(200), steps[:200] % 2, "cross"),
}
for limit, (x, y, invariants) in cases.items():
    try:
        lusi.ESTIMATOR(invariants=invariants).fit(x, y)
    except lusi.LimitError as error:
        assert limit in str(error).replace(",", ""), error
        print("refused")
"""


@pytest.mark.parametrize("estimator", ["AutoLusiClassifier", "LusiClassifier"])
def test_too_many_columns_classes_and_predicates(estimator):
    command = [sys.executable, "-c", SCRIPT.replace("ESTIMATOR", estimator)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output(command, env=environment, text=True).split() == ["refused"] * 3
