"""The tables of the accuracy benchmark, and their training and test samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

TEST_ROWS = 2000
Split = tuple[np.ndarray, np.ndarray]  # training rows and test rows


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


def smooth(rows: int) -> Table:
    """Friedman's function of five of ten uniform columns, as a logit."""
    x, value = make_friedman1(rows, random_state=0)
    y = np.random.default_rng(0).logistic(size=rows) < (value - value.mean()) / 1.5
    return Table("smooth", pd.DataFrame(x).add_prefix("x"), y.astype(int))


def awkward() -> list[Table]:
    """200 training rows of 20,000 columns; 3,000 of 100 classes; 15,000 with 2,000 levels."""
    rng = np.random.default_rng(0)
    wide = rng.standard_normal((267, 20_000))
    wide_y = rng.logistic(size=267) < 3 * wide[:, :3].sum(axis=1)
    many_y = np.arange(4000) % 100
    many = rng.standard_normal((100, 20))[many_y] + rng.standard_normal((4000, 20))
    level = rng.integers(2000, size=20_000)
    shops = pd.DataFrame({"shop": level.astype(str), "x": rng.standard_normal(20_000)})
    shops_y = rng.logistic(size=20_000) < shops["x"] + 1.5 * rng.standard_normal(2000)[level]
    return [
        Table("wide", pd.DataFrame(wide).add_prefix("x"), wide_y.astype(int)),
        Table("classes", pd.DataFrame(many).add_prefix("x"), many_y),
        Table("levels", shops, shops_y.to_numpy(int)),
    ]


def split(table: Table, rows: int | None, seed: int) -> Split:
    """A stratified training sample of min(rows, 75%), and the test rows.

    The test is all other rows if `rows` is None, and otherwise at most TEST_ROWS of them.
    """
    total = len(table.y)
    size = min(rows or total, total * 3 // 4)
    train, test = train_test_split(
        np.arange(total), train_size=size, stratify=table.y, random_state=seed
    )
    return train, test[:TEST_ROWS] if rows else test
