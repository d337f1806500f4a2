"""Made-up tables for a crowd to label."""

import numpy as np
import pandas as pd


def table(rows, classes=2, rare=False):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, 6))
    scores = points @ rng.normal(size=(6, classes)) + 0.3 * rng.normal(size=(rows, classes))
    scores[:, 0] -= 6 * rare
    return pd.DataFrame(points).add_prefix("x").assign(label=scores.argmax(axis=1))


def pool(frame, **world):
    return {"epsilon": 0.02, "world": {"kind": "pool", "path": frame, "label": "label", **world}}


TWO, FOUR = table(2400), table(2400, classes=4)
