"""Learning theory that can be computed: bounds, capacity, model selection, ill-posed problems."""

from lusi.theory._bounds import (
    Bound,
    HoldoutBounds,
    classification_bound,
    erm_bound,
    growth_bound,
    guaranteed_risk,
    hoeffding_bound,
    holdout_bound,
    regression_bound,
)
from lusi.theory._capacity import (
    Entropy,
    Labellings,
    SineShattering,
    count_labellings,
    entropy,
    growth_function,
    growth_limit,
    shatter_with_sine,
)
from lusi.theory._known_distribution import KnownDistribution, Mise, RiskDecomposition
from lusi.theory._margin import Ball, Margin, enclosing_ball, maximal_margin
from lusi.theory._regularization import MercerExpansion, Tikhonov, differentiate, mercer, tikhonov
from lusi.theory._srm import (
    Minimizer,
    Selection,
    empirical_risk,
    empirical_risk_minimization,
    structural_risk_minimization,
)

__all__ = [
    "Ball",
    "Bound",
    "Entropy",
    "HoldoutBounds",
    "KnownDistribution",
    "Labellings",
    "Margin",
    "MercerExpansion",
    "Minimizer",
    "Mise",
    "RiskDecomposition",
    "Selection",
    "SineShattering",
    "Tikhonov",
    "classification_bound",
    "count_labellings",
    "differentiate",
    "empirical_risk",
    "empirical_risk_minimization",
    "enclosing_ball",
    "entropy",
    "erm_bound",
    "growth_bound",
    "growth_function",
    "growth_limit",
    "guaranteed_risk",
    "hoeffding_bound",
    "holdout_bound",
    "maximal_margin",
    "mercer",
    "regression_bound",
    "shatter_with_sine",
    "structural_risk_minimization",
    "tikhonov",
]
