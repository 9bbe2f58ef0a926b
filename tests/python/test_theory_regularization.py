import numpy as np
import pytest
from scipy.interpolate import CubicSpline, make_smoothing_spline
from sklearn.metrics.pairwise import rbf_kernel

import lusi
from lusi import theory


@pytest.mark.parametrize("shape", [(40, 15), (15, 40), (20, 20)])
def test_path_and_choices_against_the_normal_equations(shape):
    generator = np.random.default_rng(0)
    A = generator.normal(size=shape) * 0.7 ** np.arange(shape[1])
    error = generator.normal(size=shape[0]) * 0.1
    g = A @ np.ones(shape[1]) + error
    found = theory.tikhonov(A, g, path=np.geomspace(1e-5, 100, 200))
    scores = []
    for k, gamma in enumerate([*found.gammas, found.gamma]):
        inverse = np.linalg.solve(A.T @ A + gamma * np.eye(shape[1]), A.T)
        z = inverse @ g
        assert np.allclose(found.solutions[k] if k < 200 else found.solution, z, atol=1e-7)
        scores.append(len(g) * np.sum((A @ z - g) ** 2) / (len(g) - np.trace(A @ inverse)) ** 2)
    assert found.gcv == pytest.approx(scores[:-1], rel=1e-6)
    near = np.abs(np.log(found.gammas / found.gamma)) < 0.5
    assert scores[-1] < found.gcv[near].min()
    assert scores[-1] == min(scores) or shape[0] <= shape[1]  # see the next test
    assert found.solution_norms == pytest.approx(np.linalg.norm(found.solutions, axis=1))

    z = theory.tikhonov(A, g, noise=np.linalg.norm(error)).solution
    assert np.linalg.norm(A @ z - g) == pytest.approx(np.linalg.norm(error))
    assert not theory.tikhonov(A, g, noise=1e3).solution.any()


@pytest.mark.parametrize(
    ("shape", "width"), [((900, 520), 0.1), ((520, 900), 0.1), ((520, 520), 1e-4)]
)
def test_large_blurs_against_the_whole_decomposition(shape, width):
    s, t = (np.linspace(0, 1, n) for n in shape)
    A = np.exp(-((s[:, None] - t) ** 2) / width)
    g = A @ np.sin(3 * t) + 1e-3 * np.random.default_rng(0).normal(size=len(s))
    found = theory.tikhonov(A, g)
    u, values, vt = np.linalg.svd(A, full_matrices=False)
    above = values[values > values[0] * max(shape) * 2**-52]
    assert found.singular_values == pytest.approx(above, abs=1e-14 * values[0])
    z = values / (values**2 + found.gamma) * (g @ u) @ vt
    assert found.solution == pytest.approx(z, abs=1e-9)
    assert found.residual_norm == pytest.approx(np.linalg.norm(A @ z - g))


def test_gcv_is_not_taken_in_by_a_chance_minimum():
    generator = np.random.default_rng(0)
    plain, ours = [], []
    for _ in range(100):
        A = generator.normal(size=(20, 20)) * 0.7 ** np.arange(20)
        found = theory.tikhonov(A, A.sum(axis=1) + 0.1 * generator.normal(size=20))
        plain.append(np.linalg.norm(found.solutions[found.gcv.argmin()] - 1))
        ours.append(np.linalg.norm(found.solution - 1))
    assert max(ours) < 50 < np.quantile(plain, 0.9)


def test_convergence_to_the_pseudo_inverse_as_the_noise_falls():
    generator = np.random.default_rng(0)
    A = generator.normal(size=(30, 8)) @ generator.normal(size=(8, 20))
    g = A @ generator.normal(size=20)
    direction = generator.normal(size=30)
    direction /= np.linalg.norm(direction)
    exact = np.linalg.pinv(A) @ g
    for rule in ("gamma", "noise"):
        solutions = [
            theory.tikhonov(A, g + d * direction, **{rule: d}).solution for d in 0.01 ** np.r_[0:5]
        ]
        distances = np.linalg.norm(solutions - exact, axis=1)
        assert (distances[1:] < distances[:-1] / 20).all() and distances[-1] < 1e-8
    assert theory.tikhonov(A, g, gamma=0).solution == pytest.approx(exact)


def test_differentiation():
    generator = np.random.default_rng(0)
    t = 1e6 + np.sort(generator.random(200)) * 6
    error = generator.normal(size=200) * 0.02
    assert theory.differentiate(t, 3 * t + 1, gamma=1).solution == pytest.approx(3)
    exact = CubicSpline(t, np.sin(t), bc_type="natural")
    assert theory.differentiate(t, np.sin(t), gamma=0).solution == pytest.approx(exact(t, 1))
    spline = make_smoothing_spline(t - 1e6, np.sin(t) + error, lam=0.3)
    found = theory.differentiate(t, np.sin(t) + error, gamma=0.3, path=[0.3])
    assert found.solution == pytest.approx(spline(t - 1e6, 1), abs=1e-5)
    curvature = np.mean(spline(np.linspace(t[0], t[-1], 10**5) - 1e6, 2) ** 2) * np.ptp(t)
    assert found.solution_norms**2 == pytest.approx([curvature], rel=1e-4)
    smoother = make_smoothing_spline(t - 1e6, np.eye(200), lam=0.3)(t - 1e6)
    assert found.degrees_of_freedom == pytest.approx(np.trace(smoother), rel=1e-5)
    for options in ({}, {"noise": np.linalg.norm(error)}):
        found = theory.differentiate(t, np.sin(t) + error, **options)
        assert np.std(found.solution - np.cos(t)) < 0.06
    assert np.std(np.gradient(np.sin(t) + error, t) - np.cos(t)) > 1


def test_spectrum_of_brownian_motion():
    """The ink kernel of degree 0 is min(x, x′)."""
    x = (np.arange(400) + 0.5) / 400
    expansion = theory.mercer(x, "ink", degree=0)
    frequencies = (np.arange(4) + 0.5) * np.pi
    assert expansion.eigenvalues[:4] == pytest.approx(frequencies**-2, rel=1e-4)
    new = np.array([[0.123], [0.77]])
    assert expansion.eigenfunctions(new, 4) == pytest.approx(
        2**0.5 * np.sin(new * frequencies), abs=1e-3
    )
    assert expansion.rkhs_norm(x**2) ** 2 == pytest.approx(4 / 3, rel=0.01)  # ∫ f′²


@pytest.mark.parametrize("features", [1, 2, 10])
def test_spectra_of_low_and_full_rank(features):
    X = np.random.default_rng(0).random((600, features))
    expansion = theory.mercer(X)
    expected = np.linalg.eigvalsh(rbf_kernel(X, gamma=0.5) / 600)[::-1]
    assert expansion.eigenvalues == pytest.approx(
        expected[expected > 600 * 2**-52 * expected[0]], abs=1e-14
    )
    leading = expansion.eigenfunctions(X, 5)
    assert leading.T @ leading / 600 == pytest.approx(np.eye(5), abs=1e-9)


def test_feature_map_and_norms():
    generator = np.random.default_rng(0)
    X, new = generator.random((300, 2)), generator.random((600, 2))
    expansion = theory.mercer(X, bandwidth=0.5)
    features = expansion.feature_map(new)
    assert np.abs(features @ features.T - rbf_kernel(new, gamma=2)).max() < 1e-6
    K, alpha = rbf_kernel(X, gamma=2), generator.normal(size=300)
    assert expansion.rkhs_norm(coefficients=alpha) == pytest.approx(np.sqrt(alpha @ K @ alpha))
    assert expansion.rkhs_norm(K @ alpha) == pytest.approx(np.sqrt(alpha @ K @ alpha))
    linear = theory.mercer(X, "linear")
    assert linear.rkhs_norm(X @ [3, 4]) == pytest.approx(5)
    assert linear.rkhs_norm(X[:, 0] ** 2) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.tikhonov([[1], [1]], [0, 2], noise=1), "least residual has the norm 1.414"),
        (lambda: theory.tikhonov([[1]], [1], noise=1, gamma=1), "not both"),
        (lambda: theory.tikhonov([[1]], [1], gamma=-1), "negative"),
        (lambda: theory.tikhonov([[1e200]], [1]), "rescale"),
        (lambda: theory.tikhonov([[1]], [1, 2]), "g has 2"),
        (lambda: theory.differentiate([0, 1, 1, 2], [0, 1, 2, 3]), "at row 3"),
        (lambda: theory.mercer([-1, 1], "ink"), "not negative"),
        (lambda: theory.mercer([0, 1]).feature_map([[0, 1]]), "2 columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_sizes_past_the_limits_are_refused():
    A = np.zeros((4001, 4001))
    for call in (lambda: theory.mercer(np.arange(5001)), lambda: theory.tikhonov(A, A[0])):
        with pytest.raises(lusi.LimitError):
            call()
