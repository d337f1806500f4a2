"""The share of labels that are expected to be right, now and after more answers."""

import numpy as np

from pacwire.learning.crowds.beliefs import softmax, vote_weights
from pacwire.learning.crowds.confidence import Tempered, design_effect
from pacwire.learning.sample import Indices, Weights

CELLS_DRAWN = 400_000
# Measured on public crowds. Answers to unsure tasks also sharpen the estimates of their workers.
DRIFT = 2


def confidence_gains(tempered: Tempered, chances: Weights, more: Indices) -> Weights:
    """For each task, how much surer its label is expected to be after `more` answers.

    Those count for fewer, as workers err together, and their evidence is taken to be Gaussian.
    Where too many tasks are bought to simulate them all, the rest get the mean.
    """
    gains = np.zeros(len(more))
    if not len(bought := np.flatnonzero(more)):
        return gains
    classes = chances.shape[1]
    rng = np.random.default_rng(0)
    drawn = np.resize(rng.permutation(bought), max(CELLS_DRAWN // classes, 1))
    before = tempered.answers.each[drawn]
    after = before + more[drawn]
    worth = after / design_effect(after, tempered.rho) - before / design_effect(
        before, tempered.rho
    )
    accuracy = np.clip(tempered.track.crowd, 1 / classes, 0.99)
    margin = (accuracy * classes - 1) / (classes - 1)
    drift = (worth.clip(0) * margin * vote_weights(accuracy, classes) * DRIFT)[:, None]
    truth = (rng.random((len(drawn), 1)) > chances[drawn].cumsum(axis=1)[:, :-1]).sum(axis=1)
    evidence = drift * (truth[:, None] == np.arange(classes))
    evidence += np.sqrt(drift) * rng.standard_normal(evidence.shape)
    surer = softmax(np.log(chances[drawn].clip(1e-12)) + evidence).max(axis=1)
    gained = surer - chances[drawn].max(axis=1)
    times = np.bincount(drawn, minlength=len(more))
    gains[bought] = gained.mean()
    gains[times > 0] = np.bincount(drawn, gained, len(more))[times > 0] / times[times > 0]
    return gains
