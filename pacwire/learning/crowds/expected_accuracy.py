"""How much more answers are expected to raise the probability that a task's label is right."""

import numpy as np

from pacwire.learning.crowds.beliefs import softmax, vote_weights
from pacwire.learning.crowds.confidence import TemperedPosterior, design_effect
from pacwire.learning.sample import Indices, Weights

CELLS_SIMULATED = 400_000
# The evidence that an answer brings, as a multiple of its Kullback-Leibler divergence. For
# independent workers it makes the Gaussian match a few real votes. For correlated workers it was
# measured on public crowds, where new answers also sharpen the estimates of their workers.
EVIDENCE_IF_INDEPENDENT = 1.3
EVIDENCE_IF_CORRELATED = 2.0
MOST_ANSWER_ACCURACY = 0.99


def simulate_accuracy(
    posterior: TemperedPosterior, probabilities: Weights, before: Indices, more: Weights
) -> Weights:
    """For tasks with these class probabilities, the expected accuracy after `more` answers each.

    The tasks have `before` answers already. The new evidence is taken to be Gaussian. Where there
    are too many tasks to simulate them all, the rest get the mean gain.
    """
    tasks, classes = probabilities.shape
    rng = np.random.default_rng(0)
    drawn = np.resize(rng.permutation(tasks), max(CELLS_SIMULATED // classes, 1))
    start = probabilities[drawn]

    def effective(count: Indices | Weights) -> Weights:
        return np.asarray(count / design_effect(count, posterior.rho))

    added = (effective(before + more) - effective(before)).clip(0)[drawn]
    mean_evidence = added[:, None] * _evidence_per_answer(posterior)
    truth = (rng.random((len(drawn), 1)) > start.cumsum(axis=1)[:, :-1]).sum(axis=1)
    evidence = mean_evidence * (truth[:, None] == np.arange(classes))
    evidence += np.sqrt(mean_evidence) * rng.standard_normal(evidence.shape)
    gained = softmax(np.log(start.clip(1e-12)) + evidence).max(axis=1) - start.max(axis=1)

    times_drawn = np.bincount(drawn, minlength=tasks)
    mean_gain = np.bincount(drawn, gained, tasks) / times_drawn.clip(1)
    return np.asarray(probabilities.max(axis=1) + np.where(times_drawn, mean_gain, gained.mean()))


def divergence(accuracy: float, classes: int) -> float:
    """The Kullback-Leibler divergence between the answers to two classes, if errors are even."""
    clipped = np.clip(np.array(accuracy), 1 / classes, MOST_ANSWER_ACCURACY)
    margin = (clipped * classes - 1) / (classes - 1)
    return max(float(margin * vote_weights(clipped, classes)), 0)


def _evidence_per_answer(posterior: TemperedPosterior) -> float:
    multiple = np.interp(
        posterior.independence.weight,
        [0, 1],
        [EVIDENCE_IF_CORRELATED, EVIDENCE_IF_INDEPENDENT],
    )
    return float(multiple) * divergence(posterior.stats.crowd_accuracy, posterior.answers.classes)
