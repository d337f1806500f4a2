"""One seed's split of a table, in a file that the other tools' environment can read."""

import json
import sys

import numpy as np


def save(path, sites, space, classes):
    arrays = {"test": sites.holdout.test.points, "classes": classes}
    arrays["is_category"] = [column.categorical for column in space.columns]
    for i, site in enumerate(site for site in sites if len(site.rows)):
        arrays |= {f"points {i}": site.rows.points, f"labels {i}": site.rows.labels}
    np.savez(path, **arrays)


class SavedSplit:
    def __init__(self, path):
        self._arrays = np.load(path)
        self.sites = sum(name.startswith("labels") for name in self._arrays)
        self.classes = int(self._arrays["classes"])

    @property
    def objective(self):
        if self.classes == 2:
            return {"objective": "binary:logistic", "base_score": 0.5}
        return {"objective": "multi:softprob", "num_class": self.classes}

    def training_matrix(self, site):
        return self._matrix(self._arrays[f"points {site}"], self._arrays[f"labels {site}"])

    def test_matrix(self):
        return self._matrix(self._arrays["test"])

    def _matrix(self, points, labels=None):
        import xgboost

        types = ["c" if is_category else "q" for is_category in self._arrays["is_category"]]
        return xgboost.DMatrix(
            points, labels, feature_types=types, enable_categorical=True, nthread=1
        )


def read_arguments():
    """A peer's command line: the split, the file for its results, its rounds and its settings."""
    split, out, rounds, settings = sys.argv[1:]
    return split, out, int(rounds), json.loads(settings) | {"nthread": 1}


def save_rounds(path, bits, predictions):
    """For each round: the link bits so far, and the class probabilities of the test rows."""
    predictions = np.array(predictions)
    if predictions.ndim == 2:
        predictions = np.stack([1 - predictions, predictions], axis=2)
    np.savez(path, bits=bits, probabilities=predictions)
