"""Choosing the metric by which a table's models are judged."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.metrics import METRICS, Metric, MetricName
from pacwire.learning.sample import Indices, Labels

# Where one label is this common, error hardly tells a good model from a constant one.
IMBALANCED_SHARE = 0.85


class ChosenMetric(NamedTuple):
    metric: Metric
    notes: list[str]


def choose_metric(
    name: MetricName | None, labels: Labels, classes: int, *, named_positive: bool = False
) -> ChosenMetric:
    """The metric of that name or, with no name, the one that suits these labels.

    Of two classes, the positive one is the second if the user named it, and otherwise the rarer.
    """
    counts = np.bincount(labels, minlength=classes)
    return choose_metric_by_counts(name, counts[:classes], named_positive=named_positive)


def choose_metric_by_counts(
    name: MetricName | None, counts: Indices, *, named_positive: bool
) -> ChosenMetric:
    """As `choose_metric`, from the number of rows of each class."""
    classes = len(counts)
    commonest_share = counts.max() / counts.sum()
    positive = 1 if named_positive or counts[1] <= counts[0] else 0
    notes = []
    if name is None and commonest_share >= IMBALANCED_SHARE:
        name = "auc"
        notes.append(
            f"Models are judged by AUC, because one label covers {commonest_share:.1%} of the rows "
            "and always guessing it would already have a low error. --metric chooses another."
        )
    metric = replace(METRICS[name or "error"], classes=classes, positive=positive)
    return ChosenMetric(metric, notes)


def check_target(target: float | None, metric: Metric) -> None:
    if target is not None and not 0 <= target <= metric.largest:
        example = "An accuracy of 90% is an error of 0.1." if metric.name == "error" else ""
        raise InputError(
            f"The target {target:g} is not a possible {metric.title}. {example}".strip()
        )


def choose_metric_privately(name: MetricName | None, classes: int) -> ChosenMetric:
    """The center is told the metric, so under a privacy budget it must not depend on the labels."""
    notes = []
    if name is None and classes == 2:
        name = "auc"
        notes.append(
            "Models are judged by AUC, the default for two classes under --privacy, where the "
            "classes' shares are secret. --metric chooses another."
        )
    return ChosenMetric(replace(METRICS[name or "error"], classes=classes), notes)
