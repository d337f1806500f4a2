"""interpret's DP-EBM on one split. benchmarks/private_trees.py runs this in its own environment.

Each part of the rows gets a model with the whole budget. Their scores are averaged by the parts'
exact sizes, and a part with one class is left out. Both flatter DP-EBM, since neither is private.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from interpret.privacy import DPExplainableBoostingClassifier

folder, job = Path(sys.argv[1]), json.loads(sys.argv[2])
split = np.load(folder / "split.npz")
bounds = {column: tuple(ends) for column, ends in enumerate(job["bounds"]) if ends}
warnings.filterwarnings("ignore", ".*random_state")


def prepared(points):
    """DP-EBM takes no blanks, so a blank number becomes the low end of its range."""
    filled = points.astype(np.float64)
    for column, (low, _) in bounds.items():
        filled[:, column] = np.nan_to_num(filled[:, column], nan=low)
    return filled


scores, sizes = [], []
ends = split["sizes"].cumsum()[:-1]
test = prepared(split["test"])
for x, y in zip(np.split(prepared(split["x"]), ends), np.split(split["y"], ends), strict=True):
    if len(np.unique(y)) == 2:
        model = DPExplainableBoostingClassifier(
            feature_types=["continuous" if each else "nominal" for each in job["bounds"]],
            privacy_bounds=bounds,
            epsilon=job["epsilon"],
            delta=job["delta"],
            random_state=job["seed"] + len(scores),
            n_jobs=1,
        )
        scores.append(model.fit(x, y.astype(int)).decision_function(test))
        sizes.append(len(y))
positive = 1 / (1 + np.exp(-np.average(scores, axis=0, weights=sizes)))
np.save(folder / "probabilities.npy", np.column_stack([1 - positive, positive]))
