"""The tables of the accuracy benchmark, and their training and test samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

TEST_ROWS = 2000


@dataclass(frozen=True)
class Table:
    name: str
    x: pd.DataFrame
    y: np.ndarray  # class numbers from 0

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1


def read_folder(folder: Path) -> list[Table]:
    """Every NAME.csv or NAME.csv.gz of a folder. The label is the last column."""
    tables = []
    for path in sorted(folder.glob("*.csv*")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        y = np.unique(frame.iloc[:, -1], return_inverse=True)[1]
        tables.append(Table(path.name.split(".")[0], frame.iloc[:, :-1], y))
    return tables


# P(y = 1) from the three columns that decide. All columns are standard normal.
RULES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "and_or": lambda a, b, c: np.where((a > 0) & (b > -0.3) | (c > 1), 0.9, 0.1),
    "xor": lambda a, b, c: np.where((a > 0) ^ (b > 0), 0.8, 0.05) + 0.15 * (c > 0.5),
    "switch": lambda a, b, c: np.where(np.where(a > 0.2, b > -0.5, c < -0.4), 0.95, 0.05),
    "box": lambda a, b, c: np.where((abs(a) < 1) & (b > -0.7) & (c < 0.8), 0.85, 0.1),
    "product": lambda a, b, c: 1 / (1 + np.exp(1 - 3 * a * b - 3 * (c > 0.4))),
    "noiseless": lambda a, b, c: 1.0 * (((a > 0.3) & (b < 0.5)) ^ (c > 0.8)),
}


def generated(rows: int = 800 + TEST_ROWS, columns: int = 30) -> list[Table]:
    """Tables in which three columns decide, through thresholds and interactions."""
    tables = []
    for seed, (name, rule) in enumerate(RULES.items()):
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((rows, columns))
        y = rng.random(rows) < rule(*x[:, rng.choice(columns, 3, replace=False)].T)
        tables.append(Table(name, pd.DataFrame(x).add_prefix("x"), y.astype(int)))
    return tables


def split(table: Table, rows: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A stratified training sample of min(rows, 75%), and the test rows.

    The test is all other rows if `rows` is None, and otherwise at most TEST_ROWS of them.
    """
    total = len(table.y)
    size = min(rows or total, total * 3 // 4)
    train, test = train_test_split(
        np.arange(total), train_size=size, stratify=table.y, random_state=seed
    )
    return train, test[:TEST_ROWS] if rows else test
