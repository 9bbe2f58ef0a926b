"""K and W straight from their definitions, to check the library against."""

from math import comb

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata


def kernel(kind, a, b, degree=1, bandwidth=1.0, polynomial=False):
    if kind == "rbf":
        return np.exp(-cdist(a, b, "sqeuclidean") / (2 * bandwidth**2))
    if kind == "laplace":
        return np.exp(-cdist(a, b, "cityblock") / bandwidth)
    if kind == "linear":
        return a @ b.T
    if kind == "poly":
        return (1 + a @ b.T / bandwidth**2) ** degree
    low, gap = np.minimum(a[:, None], b[None]), abs(a[:, None] - b[None])
    factors = sum(
        comb(degree, k) / (2 * degree - k + 1) * low ** (2 * degree - k + 1) * gap**k
        + polynomial * (a[:, None] * b[None]) ** k
        for k in range(degree + 1)
    )
    return factors.prod(axis=2)


def v_matrix(kind, x, reference=None):
    n = len(x)
    larger = np.maximum(x[:, None], x[None])
    if kind == "identity":
        return np.eye(n)
    if kind == "product":
        return (1 - larger).prod(axis=2)
    if kind == "additive":
        return (1 - larger).sum(axis=2)
    if kind == "empirical":
        reference = x if reference is None else reference
        return (reference[:, None, None] >= larger).mean(axis=(0, 3))
    ranks = rankdata(x, axis=0)
    centring = np.eye(n) - 1 / n
    v = -centring @ cdist(ranks, ranks, "cityblock") @ centring
    return np.eye(n) + 0.5 * v * n / np.trace(v)


def fit(k, w, y, gamma):
    """The coefficients and intercept without constraints."""
    n = len(y)
    system = np.block([[w @ k + gamma * np.eye(n), w.sum(1)[:, None]], [np.ones(n), 0]])
    solution = np.linalg.solve(system, np.append(w @ y, 0))
    return solution[:n], solution[n]


def draw(seed, rows, features, noise=0.3):
    """Rows in the unit cube, with labels that a smooth function decides up to noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, features))
    score = np.sin(7 * x[:, 0]) + x[:, -1] - 0.5 + noise * rng.normal(size=rows)
    return x, (score > np.median(score)).astype(int)
