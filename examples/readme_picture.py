"""Draws docs/images/overview.png: a case-control study used in a population with a rate of 5%.

The people are generated, so the truth is known. Run it from the root of the repository.
"""

import numpy as np
import pandas as pd

import lusi
from lusi.plot import style

rng = np.random.default_rng(0)
size = 100_000
people = pd.DataFrame(
    {
        "age": rng.uniform(20, 80, size),
        "marker": rng.normal(size=size),
        "smoker": rng.choice(["no", "yes"], size, p=[0.75, 0.25]),
        "height": rng.normal(170, 9, size),
    }
)


def risk(rows: pd.DataFrame) -> np.ndarray:
    logit = (rows["age"] - 50) / 15 + 1.6 * rows["marker"] + 1.2 * (rows["smoker"] == "yes") - 4.71
    return 1 / (1 + np.exp(-logit.to_numpy()))


status = np.where(rng.random(size) < risk(people), "disease", "control")
study = np.hstack([np.flatnonzero(status == label)[:200] for label in ("control", "disease")])
X, y = people.iloc[study], status[study]
X_new, y_new = people.drop(index=study), np.delete(status, study)

plain = lusi.AutoLusiClassifier().fit(X, y)
told = lusi.AutoLusiClassifier(invariants="prevalence:0.05").fit(X, y)

figure, (left, middle, right) = style.figure(1, 3, panel=(3.9, 3.6))
lusi.plot.reliability(y_new, told.predict_proba(X_new), label='"prevalence:0.05"', ax=left)
lusi.plot.reliability(y_new, plain.predict_proba(X_new), label="no invariants", ax=left)
left.set_title("Trained on 50/50, used at 5%", loc="left")

lusi.plot.effect(told, X_new, "marker", ax=middle)
grid = middle.lines[0].get_xdata()
truth = [risk(X_new.assign(marker=value)).mean() for value in grid]
middle.plot(grid, truth, "--", color=style.BLACK)
middle.legend(middle.lines, ["model", "truth"], frameon=False, fontsize=9, loc="upper left")
middle.set_ylim(0, 0.7)
middle.set_title("The effect of a column", loc="left")

lusi.plot.importance(lusi.validation.cross_validate(told, X, y), ax=right)
right.set_title("What the model relies on", loc="left")

figure.savefig("docs/images/overview.png", dpi=130)
print(f"The population's rate is {np.mean(y_new == 'disease'):.3f}.")
