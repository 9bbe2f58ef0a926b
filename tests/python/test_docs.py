"""Runs the examples of every page: its Python blocks in order, and then its shell blocks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer

import lusi

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, language, id=f"{page.name}, {language}")
        for page in PAGES
        for language in ("python", "sh")
        if blocks(page, language)
    ],
)
def test_examples_run(page, language, tmp_path):
    cancer = load_breast_cancer(as_frame=True)
    table = cancer.data.assign(diagnosis=cancer.target_names[cancer.target])
    table.to_csv(tmp_path / "cancer.csv", index=False)
    script = blocks(page, language)
    shell = f'lusi() {{ "{sys.executable}" -m lusi "$@"; }}\n{script}'
    command = [sys.executable, "-c", script] if language == "python" else ["bash", "-ec", shell]
    environment = os.environ | {
        "PYTHONPATH": str(Path(lusi.__file__).parents[1]),
        "MPLBACKEND": "agg",
    }
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
