from sklearn.utils.estimator_checks import parametrize_with_checks

from lusi import LusiClassifier, LusiRegressor


@parametrize_with_checks([LusiClassifier(), LusiRegressor()])
def test_scikit_learn_check(estimator, check):
    check(estimator)
