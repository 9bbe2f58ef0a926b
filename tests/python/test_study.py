"""The study's numbers, against independent computations, and its settings."""

import itertools

import numpy as np
import pytest
from scipy import integrate, interpolate, optimize, stats
from sklearn.datasets import load_breast_cancer

from lusi import LusiClassifier, study
from lusi.predicates import Moments

SMALL = {"sizes": [20], "repetitions": 6, "classes": ["SVM", "vSVM_I2"]}


@pytest.fixture(scope="module")
def thesis():
    return study.run()


def one(rows, **wanted):
    (row,) = [r for r in rows if all(r[key] == value for key, value in wanted.items())]
    return row


def classifier(results, name, point):
    options = results.settings["model"] | results.settings["classes"][name] | point
    options.pop("grid", None)
    options["selection"] = options.pop("selection_threshold", None)
    return LusiClassifier(**options | {"scaling": "auto" if options["scaling"] else None})


def risks(model, x, truth, density, kinks=()):
    """By Gauss-Kronrod quadrature between the knots and the crossings of 0, ½ and 1."""

    def f(t):
        return model.decision_function(np.reshape(t, (-1, 1))) + 0.5

    grid = np.unique(np.r_[np.linspace(0, 1, 2001), x[:, 0]])
    breaks = [0, 1, *x[:, 0], *kinks]
    for level in (0, 0.5, 1):
        for i in np.flatnonzero(np.diff(f(grid) > level)):
            breaks.append(optimize.brentq(lambda t, c=level: f(t)[0] - c, *grid[i : i + 2]))
    breaks = np.unique(breaks)
    widths = np.diff(breaks)
    decides_one = f(breaks[:-1] + widths / 2) > 0.5

    def integrand(u):
        t = breaks[:-1] + u * widths
        wrong = np.where(decides_one, 1 - truth(t), truth(t)) * density(t)
        return np.array([(np.clip(f(t), 0, 1) - truth(t)) ** 2, wrong]) @ widths

    squared, error = integrate.quad_vec(integrand, 0, 1, epsabs=1e-9)[0]
    return np.sqrt(squared), error


def assert_scores_are_integrals(results, config, size, cases, truth, density, kinks=()):
    for index, name, column in cases:
        x, y = study.sample(size, index, config)
        model = classifier(results, name, results.candidates(name)[column]).fit(x, y)
        ours = [
            results.scores(name, size, metric)[index, column] * results.facts["scales"][metric]
            for metric in ("l2", "error")
        ]
        assert ours == pytest.approx(risks(model, x, truth, density, kinks), abs=1e-7)


def test_the_population_is_the_thesis(thesis):
    assert thesis.facts["prevalence"] == pytest.approx(0.33338, abs=5e-6)
    assert thesis.facts["scales"] == pytest.approx({"l2": 0.53253, "error": 0.15124}, abs=5e-6)
    x, y = study.sample(100_000)
    assert stats.kstest(x[:, 0], stats.beta(1.98, 2.16).cdf).pvalue > 0.01
    assert stats.binomtest(int(y.sum()), len(y), 0.33338).pvalue > 0.01


def test_every_fit_is_scored(thesis):
    assert thesis.fits == 182_400
    for name, size in itertools.product(thesis.settings["classes"], thesis.settings["sizes"]):
        assert thesis.scores(name, size, "l2").min() > 0
        assert thesis.scores(name, size, "error").min() >= 1 - 1e-12


def test_scores_are_integrals_of_the_classifiers_fits(thesis):
    knots = np.array(thesis.settings["population"]["probability"])
    truth = interpolate.CubicSpline(*knots.T, bc_type="natural")
    samples = (study.sample(25, index) for index in range(200))
    changes = [np.abs(np.diff(y[np.argsort(x[:, 0])])).sum() for x, y in samples]
    degenerate = int(np.argmin(changes))
    assert changes[degenerate] <= 3
    cases = [(degenerate, "vSVM_I4", 0), (degenerate, "mSVM_I2", 6)]
    cases += [(i, name, 3 * i % 5) for i, name in enumerate(thesis.settings["classes"])]
    density = stats.beta(1.98, 2.16).pdf
    assert_scores_are_integrals(thesis, None, 25, cases, truth, density, knots[:, 0])


def test_means_agree_with_a_run_on_another_solver(thesis):
    """The other run used DAQP on 400, 300, 200 and 60 samples of its own."""
    names = ["SVM", "vSVM", "SVM_I2", "vSVM_I2", "SVM_I4", "vSVM_I4"]
    other = {
        ("priori", 25, 400): [0.252, 0.220, 0.247, 0.220, 0.250, 0.220],
        ("priori", 50, 300): [0.191, 0.177, 0.187, 0.176, 0.191, 0.176],
        ("priori", 100, 200): [0.153, 0.142, 0.153, 0.142, 0.153, 0.139],
        ("priori", 200, 60): [0.117, 0.105, 0.117, 0.104, 0.117, 0.104],
        ("posteriori", 25, 400): [0.229, 0.210, 0.215, 0.201, 0.220, 0.200],
        ("posteriori", 50, 300): [0.181, 0.160, 0.174, 0.157, 0.174, 0.155],
        ("posteriori", 100, 200): [0.148, 0.131, 0.144, 0.128, 0.142, 0.126],
        ("posteriori", 200, 60): [0.114, 0.097, 0.110, 0.094, 0.109, 0.092],
    }
    for (perspective, size, samples), means in other.items():
        for name, mean in zip(names, means, strict=True):
            where = {"perspective": perspective, "sample_size": size, "model_class": name}
            row = one(thesis.marginals, metric="l2", **where)
            assert abs(row["mean"] - mean) < 3 * row["standard_error"] * np.sqrt(1 + 200 / samples)


def test_the_analysis_follows_from_the_matrices(thesis):
    def chosen(name):
        first = thesis.scores(name, 50, "l2")
        again = thesis.scores(name, 50, "l2", refit=True)
        return {"priori": again[:, first.mean(0).argmin()], "posteriori": first.min(1)}

    for perspective in ("priori", "posteriori"):
        gains = chosen("SVM_I2")[perspective] - chosen("vSVM_I2")[perspective]
        where = {"perspective": perspective, "metric": "l2", "sample_size": 50}
        row = one(thesis.differences, model_class="SVM_I2", versus="vSVM_I2", **where)
        rank = int(stats.binom.ppf(0.00025, 200, 0.5))
        expected = {
            "mean": gains.mean(),
            "mean_low": stats.norm.interval(0.9995, gains.mean(), stats.sem(gains))[0],
            "median": np.median(gains),
            "median_low": np.sort(gains)[rank - 1],
            "median_high": np.sort(gains)[-rank],
            "skewness": stats.skew(gains),
            "kurtosis": stats.kurtosis(gains, fisher=False),
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-7)
    best = one(thesis.best, metric="l2", sample_size=50, model_class="vSVM")
    column = thesis.scores("vSVM", 50, "l2").mean(0).argmin()
    assert best["regularization"] == thesis.candidates("vSVM")[column]["regularization"]
    assert len(thesis.differences) == 2 * 2 * 4 * 9


def test_the_priori_samples_are_new():
    assert not np.isin(study.sample(25, 3)[0], study.sample(25, 3, refit=True)[0]).any()


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf", "grid": {"bandwidth": [0.1, 0.3]}},
        {"kernel": "laplace", "bandwidth": 0.5},
        {"degree": 0, "v_matrix": "symmetric"},
        {"degree": 2, "ink_polynomial": True},
        {"scaling": True, "v_matrix": "empirical"},
        {"invariants": "moments:2", "grid": {"delta": [[0.1, 0, 0.2], [0.2, 0.1, 0.01]]}},
        {"invariants": "moments:2", "delta": 0.1, "grid": {"selection_threshold": [0.1, 0.01]}},
        {"invariants": "moments:1", "delta": 0.01, "delta_mode": "absolute", "bounded": False},
    ],
    ids=str,
)
def test_other_models_on_a_users_population(options):
    def truth(t):
        return np.where(t < 0.7, 0.5 + 0.4 * np.sin(9 * t), 0.1)

    population = {"probability": lambda x: truth(x[:, 0]), "x": {"density": [[0, 1], [1, 3]]}}
    config = {"sizes": [30], "repetitions": 2, "population": population}
    config |= {"grid": {"regularization": [0.1, 0.01]}, "classes": {"mine": options}}
    cases = [(0, "mine", 0), (1, "mine", -1)]
    results = study.run(config)
    assert_scores_are_integrals(results, config, 30, cases, truth, lambda t: 0.5 + t, [0.7])


def test_a_users_predicates_and_scores():
    classes = {
        "text": {"invariants": "moments:1"},
        "object": {"invariants": Moments(1)},
        "function": {"invariants": lambda x: np.c_[np.ones(len(x)), x]},
    }
    scores = {"root": lambda x, truth, fit: np.sqrt(np.mean((fit - truth) ** 2))}
    results = study.run(SMALL, classes=classes, scores=scores, population={"x": "uniform"})
    expected = results.scores("text", 20, "l2")
    for name in classes:
        assert results.scores(name, 20, "l2") == pytest.approx(expected, abs=1e-7)
    root = results.scores("text", 20, "root") / results.facts["scales"]["l2"]
    assert root == pytest.approx(expected, abs=1e-4)


def test_validation_sees_only_the_sample():
    grid = {"regularization": [1e-4, 0.1, 10]}
    results = study.run(SMALL, folds=20, classes=["vSVM"], grid=grid)
    x, y = study.sample(20, 2)
    for column, point in enumerate(results.candidates("vSVM")):
        model = classifier(results, "vSVM", point)
        errors = [
            model.fit(np.delete(x, i, 0), np.delete(y, i)).predict_proba(x[[i]])[0, 1] - y[i]
            for i in range(20)
        ]
        brier = results.scores("vSVM", 20, "cv_brier")[2, column]
        assert brier == pytest.approx(np.mean(np.square(errors)), abs=1e-7)
    chosen = results.scores("vSVM", 20, "cv_brier").argmin(1)
    row = one(results.marginals, perspective="validated", metric="l2")
    assert row["mean"] == pytest.approx(results.scores("vSVM", 20, "l2")[range(6), chosen].mean())


def test_several_features_against_sampling():
    def truth(x):
        return x[:, 0] * x[:, 2]

    config = SMALL | {"population": {"features": 3, "probability": truth}, "classes": ["vSVM"]}
    results = study.run(config)
    model = classifier(results, "vSVM", results.candidates("vSVM")[0])
    model.fit(*study.sample(20, 1, config))
    cube = stats.qmc.Sobol(3, seed=0).random(2**15)
    l2 = np.sqrt(np.mean((model.predict_proba(cube)[:, 1] - truth(cube)) ** 2))
    x = stats.beta(1.98, 2.16).ppf(cube)
    error = np.where(model.predict(x), 1 - truth(x), truth(x)).mean()
    for metric, expected in {"l2": l2, "error": error}.items():
        ours = results.scores("vSVM", 20, metric)[1, 0] * results.facts["scales"][metric]
        assert ours == pytest.approx(expected, abs=3e-3)


def test_a_table_is_scored_on_the_rows_not_drawn():
    X, y = load_breast_cancer(return_X_y=True)
    config = SMALL | {"population": {"table": (X, y)}, "classes": ["SVM"], "repetitions": 2}
    results = study.run(config)
    x, labels = study.sample(20, 1, config)
    rest = ~(X[:, None] == x).all(2).any(1)
    assert (rest.sum(), labels.sum()) == (len(X) - 20, round(20 * y.mean()))
    model = classifier(results, "SVM", results.candidates("SVM")[3]).fit(x, labels)
    brier = np.mean((model.predict_proba(X[rest])[:, 1] - y[rest]) ** 2)
    assert results.scores("SVM", 20, "brier")[1, 3] == pytest.approx(brier / y.var())


def test_samples_with_one_label_are_fitted():
    results = study.run(sizes=[2, 3], repetitions=20)
    empty = [i for i in range(20) if not study.sample(2, i)[1].any()]
    assert empty
    assert results.scores("mvSVM_I2", 2, "l2")[empty] == pytest.approx(1)


@pytest.mark.parametrize("name", study.configurations())
def test_shipped_configurations_run(name):
    results = study.run(name, sizes=[30], repetitions=2)
    assert results.differences
    assert np.isfinite([row["mean"] for row in results.marginals]).all()


def test_the_thesis_file_spells_out_the_defaults():
    few = {"sizes": [25], "repetitions": 3}
    spelled, default = (study.run(config, **few) for config in ("thesis", None))
    assert repr(spelled.marginals + spelled.differences) == repr(
        default.marginals + default.differences
    )


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"size": [25]}, "size"),
        ({"sizes": [25, 25]}, "sizes has 25 twice"),
        ({"sizes": [1]}, "sizes has 1"),
        ({"repetitions": "many"}, "repetitions"),
        ({"repetitions": 10**7, "sizes": range(2, 500)}, "repetitions"),
        ({"folds": 30}, "folds is 30"),
        ({"confidence": 95}, "confidence is 95"),
        ({"classes": ["SVN"]}, "SVN"),
        ({"classes": {"=A1": {}}}, "=A1"),
        ({"classes": {"a": {"vmatrix": "product"}}}, "class a.*vmatrix"),
        ({"classes": {"a": {"invariants": "group:sex"}}}, "class a.*sex"),
        ({"classes": {"a": {"invariants": "function:mine"}}}, "mine"),
        ({"classes": {"a": {"invariants": lambda x: x[1:]}}}, "results for"),
        ({"pairs": [["SVM", "other"]]}, "other"),
        ({"grid": {"regularization": [1, -1]}}, "regularization is -1"),
        ({"grid": {"regularization": []}}, "regularization is empty"),
        ({"grid": {"gamma": [1]}}, "gamma"),
        ({"grid": {"bandwidth": [1]}}, "bandwidth"),
        ({"grid": {"delta": [[0, 0.1]]}}, "class SVM_I4.*delta has 2 values"),
        ({"model": {"kernel": "gauss"}}, "gauss"),
        ({"population": {"x": "normal"}}, "normal"),
        ({"population": {"x": {"beta": [0, 1]}}}, "beta"),
        ({"population": {"probability": [[0, 0], [1, 2]]}}, "probability"),
        ({"population": {"probability": [[0, 0], [0.5, 1]]}}, "probability"),
        ({"population": {"probability": lambda x: 2 * x}}, "must give probabilities"),
        ({"population": {"features": 2, "weights": [1]}}, "weights"),
        ({"population": {"table": ([[0], [1], [2]], [0, 1, 1])}}, "sizes has 25"),
        ({"scores": {"l2": np.mean}}, "l2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_setting_is_named_before_any_work(tmp_path, settings, named):
    with pytest.raises(ValueError, match=named):
        study.run(settings, tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_fit_that_fails_stops_the_study_and_is_named():
    classes = {"line": {"kernel": "linear", "invariants": "moments:3"}}
    with pytest.raises(
        ValueError, match=r"sample 0 of size 20.*line regularization=0.0001 delta=0"
    ):
        study.run(SMALL, classes=classes)


def test_a_gaussian_fit_that_no_arithmetic_holds_is_stabilised_and_counted():
    model = {"kernel": "rbf", "bandwidth": 1, "regularization": 0.1}
    results = study.run(SMALL, model=model, classes=["SVM_I4"], grid={"delta": [0, 0.8]})
    marks = results.scores("SVM_I4", 20, "stabilised")
    assert marks[:, 0].any()
    assert not marks[:, 1].any()
    assert results.notes[0].startswith(f"{marks.sum():.0f} of the 12 fits")
    with pytest.raises(ValueError, match="no function of this kernel"):
        classifier(results, "SVM_I4", {"delta": 0}).fit(*study.sample(20, marks[:, 0].argmax()))
