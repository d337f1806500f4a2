"""Finding spammers: workers who give one answer whatever the task.

When one class is common, an accurate worker also gives mostly one answer, and gives it more often
than the noisy workers do. So a lopsided record only makes a worker a suspect. A suspect is cleared
if the class really is that common, or if the other workers back up the suspect's other answers.
"""

import numpy as np
from scipy.special import bdtrc

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Indices, Mask, Weights

FEWEST_ANSWERS = 10
SUSPECT_SHARE = 0.8  # of a worker's answers that name one class
SUSPECT_EXCESS = 0.2  # over that class's share of the others' answers to the same tasks
SIGNIFICANCE = 0.01
INFORMATIVE_Z = 2.0
SMALLEST_MARGIN = 0.05  # by which the right answer is likelier than a given wrong one


def find_spammers(answers: Answers) -> Mask:
    """Mark each worker who nearly always gives one answer, whatever the others say."""
    said = answers.label_counts
    times_said = said.max(axis=1)
    own_share = times_said / answers.load.clip(1)
    is_lopsided: Mask = (answers.load >= FEWEST_ANSWERS) & (own_share >= SUSPECT_SHARE)
    if not is_lopsided.any():
        return is_lopsided

    favourite = said.argmax(axis=1)[answers.worker]
    is_favourite = answers.label == favourite

    def total(values: Indices) -> Weights:
        return np.bincount(answers.worker, values, answers.workers).astype(np.float64)

    # Each answer is compared with the other answers to its task.
    others = answers.each[answers.task] - 1
    others_for_favourite = answers.votes[answers.task, favourite] - is_favourite
    others_share = total(others_for_favourite) / total(others).clip(1)
    is_suspect = is_lopsided & (total(others) >= FEWEST_ANSWERS)
    is_suspect &= own_share >= others_share + SUSPECT_EXCESS

    # Spammers must not vouch for one another, so only the rest of the crowd judges a suspect.
    rest = answers[~is_suspect[answers.worker]]
    others = rest.each[answers.task]
    others_for_favourite = rest.votes[answers.task, favourite]
    others_share = total(others_for_favourite) / total(others).clip(1)
    prevalence = _correct_for_noise(others_share, rest)
    exceeds_prevalence = bdtrc(times_said - 1, answers.load, prevalence) < SIGNIFICANCE

    # Where an informative worker gives another answer, the others give the favourite less often.
    on_exceptions = total(others * ~is_favourite)
    shortfall = others_share * on_exceptions - total(others_for_favourite * ~is_favourite)
    variance = others_share * (1 - others_share) * on_exceptions * own_share
    is_informative = shortfall > INFORMATIVE_Z * np.sqrt(variance) + 1e-9

    spammers: Mask = is_suspect & exceeds_prevalence & ~is_informative
    return spammers


def _correct_for_noise(share_of_answers: Weights, crowd: Answers) -> Weights:
    """Estimate a class's share of the tasks from its share of the answers (Rogan and Gladen 1978).

    If workers err evenly, how often two of them agree gives their accuracy, whatever the shares.
    """
    pairs = (crowd.each * (crowd.each - 1)).sum()
    if not pairs:
        return share_of_answers
    guessing = 1 / crowd.classes
    agreement = crowd.agreeing_pairs.sum() / pairs
    margin = max(np.sqrt(max(agreement - guessing, 0) / (1 - guessing)), SMALLEST_MARGIN)
    return np.asarray((guessing + (share_of_answers - guessing) / margin).clip(0, 1))


def drop_workers(answers: Answers, workers: Mask) -> Answers:
    """Drop these workers' answers, except on tasks that nobody else answered."""
    if not workers.any():
        return answers
    theirs = workers[answers.worker]
    has_no_other = np.bincount(answers.task[~theirs], minlength=answers.tasks) == 0
    return answers[~theirs | has_no_other[answers.task]]
