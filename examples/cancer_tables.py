"""Writes scikit-learn's copy of the Wisconsin breast cancer data as train.csv and test.csv.

The data is by Wolberg, Street and Mangasarian (1995).
"""

import csv

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

data = load_breast_cancer()
rows = [[*x, data.target_names[y]] for x, y in zip(data.data, data.target, strict=True)]
parts = train_test_split(rows, stratify=data.target, random_state=0)
for name, part in zip(("train.csv", "test.csv"), parts, strict=True):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([[*data.feature_names, "diagnosis"], *part])
