from sklearn.utils.estimator_checks import parametrize_with_checks

from lusi import AutoLusiClassifier, LusiClassifier, LusiRegressor


@parametrize_with_checks([AutoLusiClassifier(), LusiClassifier(), LusiRegressor()])
def test_scikit_learn_check(estimator, check):
    check(estimator)
