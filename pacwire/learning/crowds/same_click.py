"""Workers who give one answer whatever the task."""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Mask

FEWEST_ANSWERS = 10
OWN_SHARE = 0.8
ABOVE_OTHERS = 0.2


def same_click_workers(answers: Answers) -> Mask:
    """Those whose answers are mostly one label, far more than others' are on the same tasks."""
    cells = answers.worker * answers.classes + answers.label
    said = np.bincount(cells, None, answers.workers * answers.classes).reshape(answers.workers, -1)
    favourite = said.argmax(axis=1)[answers.worker]
    own_share = said.max(axis=1) / answers.load.clip(1)
    others_agree = answers.votes[answers.task, favourite] - (answers.label == favourite)
    others = np.bincount(answers.worker, answers.each[answers.task] - 1, answers.workers)
    their_share = np.bincount(answers.worker, others_agree, answers.workers) / others.clip(1)
    enough = np.minimum(answers.load, others) >= FEWEST_ANSWERS
    found: Mask = enough & (own_share >= np.maximum(OWN_SHARE, their_share + ABOVE_OTHERS))
    return found


def without(answers: Answers, workers: Mask) -> Answers:
    """Their answers stay only on tasks that nobody else answered."""
    if not workers.any():
        return answers
    theirs = workers[answers.worker]
    alone = np.bincount(answers.task[~theirs], minlength=answers.tasks) == 0
    return answers[~theirs | alone[answers.task]]
