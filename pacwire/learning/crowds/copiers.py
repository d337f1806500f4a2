"""Groups of workers who agree too well to be independent.

Two experts agree as well as two copies do. But if workers err independently, the covariance of a
pair is that of each with the rest, multiplied, over that of the rest with each other (Spearman's
tetrad). Copies exceed it: the rest agree among themselves, and not with the pair.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.special import bdtrc

from pacwire.learning.answers import Answers, places_in_groups
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.sample import Indices, Mask

FEWEST_SHARED = 20  # tasks
LEAST_AGREEMENT = 0.9  # the share of them on which a pair must agree
SIGNIFICANCE = 0.001
SAFETY_MARGIN = 2.5  # standard errors
MOST_GROUPS = 20
MOST_COMPARISONS = 10_000_000


def find_copiers(answers: Answers) -> list[Indices]:
    """Each group's workers, the closest group first."""
    from scipy.sparse.csgraph import connected_components

    one, other, shared, agreed = _overlaps(answers)
    compared = len(shared)
    close = np.flatnonzero(agreed >= LEAST_AGREEMENT * shared)
    close = close[np.argsort(-agreed[close] / (shared[close] + 2), kind="stable")]
    one, other, shared, agreed = (each[close] for each in (one, other, shared, agreed))
    links = csr_array((np.ones(len(one)), (one, other)), (answers.workers, answers.workers))
    group = connected_components(links, directed=False)[1]
    cells = answers.worker, answers.label
    label_shares = csr_array(
        (1 / answers.load[answers.worker], cells), (answers.workers, answers.classes)
    )
    found: list[Indices] = []
    for number in list(dict.fromkeys(group[one]))[:MOST_GROUPS]:
        pair = np.flatnonzero(group[one] == number)
        by_chance = (label_shares[one[pair]] * label_shares[other[pair]]).sum(axis=1)
        by_skill = _most_covariance(count_groups_once(answers, found), group == number)
        expected = np.minimum(by_chance + by_skill, 1)
        p_value = bdtrc(agreed[pair] - 1, shared[pair], expected)
        if len(named := pair[p_value < SIGNIFICANCE / compared]):
            found.append(np.union1d(one[named], other[named]))
    return found


def count_groups_once(answers: Answers, groups: list[Indices]) -> Answers:
    """Keep one answer from each group to a task: that of its first member to give one."""
    if not groups:
        return answers
    representative = np.arange(answers.workers)
    for members in groups:
        representative[members] = members[0]
    return answers[
        places_in_groups(answers.task * answers.workers + representative[answers.worker]) == 0
    ]


def _overlaps(answers: Answers) -> tuple[Indices, Indices, Indices, Indices]:
    """The pairs of workers who share enough tasks, how many, and on how many they agree."""
    order = np.random.default_rng(0).permutation(answers.tasks)
    compared = np.zeros(answers.tasks, bool)
    compared[order] = (answers.each[order] ** 2).cumsum() <= MOST_COMPARISONS
    busy = answers[compared[answers.task] & (answers.load >= FEWEST_SHARED)[answers.worker]]

    def together(cells: Indices) -> Any:
        shape = answers.workers, cells.max(initial=0) + 1
        chose = csr_array((np.ones(len(busy), np.int32), (busy.worker, cells)), shape)
        return chose @ chose.T

    shared = triu(together(busy.task), 1, "coo")
    enough = shared.data >= FEWEST_SHARED
    one = shared.row[enough].astype(np.int64)
    other = shared.col[enough].astype(np.int64)
    if not len(one):
        return one, one, one, one
    cells = np.unique(busy.task * answers.classes + busy.label, return_inverse=True)[1]
    return one, other, shared.data[enough], together(cells)[one, other]


def _most_covariance(answers: Answers, members: Mask) -> float:
    """The largest covariance that two independent members could have, judged by the rest."""
    theirs = answers[members[answers.worker]]
    tasks = np.flatnonzero((theirs.each > 0) & (answers.each - theirs.each >= 2))
    if len(tasks) < FEWEST_SHARED:
        return 1
    votes = answers.votes[tasks] - theirs.votes[tasks]
    count = votes.sum(axis=1)
    group = shares(theirs.votes[tasks])
    rest = shares(votes)
    usual = rest.mean(axis=0)
    with_rest = ((group - group.mean(axis=0)) * (rest - usual)).sum(axis=1)
    pairs_agree = (votes * (votes - 1)).sum(axis=1) / (count * (count - 1))
    among_rest = pairs_agree - 2 * rest @ usual + usual @ usual
    margin = SAFETY_MARGIN / np.sqrt(len(tasks))
    most = abs(with_rest.mean()) + margin * with_rest.std()
    least = among_rest.mean() - margin * among_rest.std()
    return float(most**2 / least) if least > 0 else 1
