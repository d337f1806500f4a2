"""Examples, hypothesis classes, and their learning rules: empirical risk minimisation (ERM)."""

from pacwire.learning.ensembles import majority_of
from pacwire.learning.estimators import Estimator, Halfspaces
from pacwire.learning.finite import Labelings, Listed
from pacwire.learning.hypotheses import HypothesisClass
from pacwire.learning.labels import Classes
from pacwire.learning.line import Intervals, Thresholds
from pacwire.learning.sample import Hypothesis, Sample
from pacwire.learning.spaces import Column, Grid, Vectors
from pacwire.learning.stumps import Stumps

__all__ = [
    "Classes",
    "Column",
    "Estimator",
    "Grid",
    "Halfspaces",
    "Hypothesis",
    "HypothesisClass",
    "Intervals",
    "Labelings",
    "Listed",
    "Sample",
    "Stumps",
    "Thresholds",
    "Vectors",
    "majority_of",
]
