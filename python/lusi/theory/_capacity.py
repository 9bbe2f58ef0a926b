"""How many ways a family of classifiers can label a sample.

A family is "thresholds", "intervals", "boxes", "hyperplanes", "polynomials" (of ``degree``), or a
sequence of functions that each give the labels 0 and 1 to an array of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lusi._data import Floats
from lusi.theory._shared import Plotted, Result, as_rows, as_vector, core

Family = str | Sequence[Callable[[Any], ArrayLike]]
Sampler = Callable[[np.random.Generator, int], ArrayLike]


@dataclass(frozen=True)
class Labellings(Result):
    """The exact ``count``; ``growth`` is the log of the most that any sample of its size has."""

    rows: int
    count: int
    log_count: float
    growth: float
    shattered: bool


@dataclass(frozen=True)
class Entropy(Plotted):
    """E ln(count), ln E(count), their standard errors and the growth function, for each size."""

    rows: Any
    entropy: Any
    entropy_error: Any
    annealed: Any
    annealed_error: Any
    growth: Any


@dataclass(frozen=True)
class SineShattering(Plotted):
    """``values`` = sin(alpha * points) is positive exactly where the label is 1."""

    points: Floats
    alpha: float
    values: Floats


def count_labellings(family: Family, X: ArrayLike, *, degree: int = 2) -> Labellings:
    """Count the labellings that a family makes on the rows of X, in whatever position they are."""
    sample = _sample(family, X)
    found = core.count_labellings(_name(family), degree, sample)
    rows, features = sample.shape
    growth = core.growth_function(_name(family), degree, features, rows)
    return Labellings(rows, int(found.pop("count")), growth=growth, **found)


def growth_function(family: Family, rows: int, *, features: int = 1, degree: int = 2) -> float:
    """The log of the most labellings on any ``rows`` points.

    For boxes in several features and for finite families it is an upper bound.
    """
    width = features if isinstance(family, str) else len(family)
    return float(core.growth_function(_name(family), degree, width, rows))


def growth_limit(vc_dimension: float, rows: int) -> float:
    """What a VC dimension h allows of the growth function: N ln 2, then h (ln(N/h) + 1)."""
    return float(core.growth_limit(vc_dimension, rows))


def entropy(
    family: Family,
    rows: int | Sequence[int],
    *,
    features: int = 1,
    population: ArrayLike | Sampler | None = None,
    degree: int = 2,
    repetitions: int = 200,
    seed: int = 0,
) -> Entropy:
    """Estimate the entropy and the annealed entropy at one sample size, or at several.

    Samples are uniform on the unit cube of ``features`` dimensions, unless ``population`` is a
    table, whose rows are drawn with replacement, or a function ``(generator, rows) -> X``.
    """
    if population is None:
        sampler: Sampler = lambda generator, size: generator.random((size, features))  # noqa: E731
    elif callable(population):
        sampler = population
    else:
        table = as_rows(population, "population") if isinstance(family, str) else population
        sampler = _resampler(np.asarray(table))

    def estimate(size: int) -> Any:
        core.check_entropy_size(size, features, repetitions)
        generator = np.random.default_rng([seed, size])

        def draw() -> Floats:
            sample = _sample(family, sampler(generator, size))
            if len(sample) != size:
                raise ValueError(f"the population gave {len(sample)} rows in place of {size}")
            return sample

        return core.estimate_entropy(_name(family), degree, draw, repetitions)

    sizes = np.asarray(rows).tolist()
    if not isinstance(sizes, list):
        return Entropy(sizes, **estimate(sizes))
    if not sizes:
        raise ValueError("rows is empty")
    # The largest goes first, since it is the one that may be refused.
    found = {size: estimate(size) for size in sorted(set(sizes), reverse=True)}
    columns = {key: np.array([found[size][key] for size in sizes]) for key in found[sizes[0]]}
    return Entropy(np.array(sizes), **columns)


def shatter_with_sine(labels: ArrayLike) -> SineShattering:
    """Find the α with which sin(αx) > 0 gives these labels, 0 or 1, to x = 1/2, 1/4, 1/8, ...

    One parameter thus shatters any number of points; a double holds it for up to 50.
    """
    return SineShattering(**core.shatter_with_sine(as_vector(labels, "labels")))


def _name(family: Family) -> str:
    return family if isinstance(family, str) else "finite"


def _resampler(table: Any) -> Sampler:
    if len(table) == 0:
        raise ValueError("population is empty")
    return lambda generator, size: table[generator.integers(len(table), size=size)]


def _sample(family: Family, X: Any) -> Floats:
    if isinstance(family, str):
        return as_rows(X)
    X = X if hasattr(X, "shape") else np.asarray(X)
    columns = [as_vector(function(X), "a function's labels") for function in family]
    if not columns or any(len(column) != len(X) for column in columns):
        raise ValueError("a finite family needs functions that each give one label for each row")
    return as_rows(np.column_stack(columns))
