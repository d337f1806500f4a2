"""The (worker, answer) pairs that occur. Counting by them keeps confusion matrices sparse."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Weights

WORTH_TWO_THREADS = 200_000  # answers × states
MOST_UNROLLED = 8  # states


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Beliefs summed for each state: `said` over each pair's tasks, `totals` over answered tasks.

    A state is a class, or in EBCC a subtype of one. `change` is how far the beliefs last moved.
    """

    said: Weights
    totals: Weights
    change: float = np.inf


class AnswerPairs:
    """`worker` and `label` describe each pair, and `of_row` is the pair of each answer."""

    def __init__(self, answers: Answers) -> None:
        codes = answers.worker.astype(np.int64, copy=False) * answers.classes + answers.label
        occurs = np.zeros(answers.workers * answers.classes, bool)
        occurs[codes] = True
        self.answers = answers
        self.of_row = (occurs.cumsum(dtype=np.uint32) - 1)[codes]
        self.worker, self.label = np.divmod(np.flatnonzero(occurs), answers.classes)
        self.all = np.arange(len(self.worker))
        in_order = (answers.task[1:] >= answers.task[:-1]).all()
        self._by_task = self.of_row if in_order else self.of_row[np.argsort(answers.task)]
        self._starts = np.append(0, answers.each.cumsum()).astype(np.uint32)

    def count(self, beliefs: Weights) -> PairCounts:
        from pacwire.learning.crowds.em_kernels import add_counts

        said = np.zeros((len(self.all), beliefs.shape[1]))
        add_counts(self._starts, self._by_task, np.ascontiguousarray(beliefs), said)
        return PairCounts(said, (self.answers.each > 0).astype(np.float64) @ beliefs)

    def update_beliefs(
        self, beliefs: Weights, likelihoods: Weights, prior: Weights, gold: Indices | None
    ) -> PairCounts:
        """The E step: replace `beliefs` by Bayes' rule, and return the counts for the next M step.

        `likelihoods` has the probability of each pair's answer in each state.
        """
        from pacwire.learning.crowds.em_kernels import em_step

        tasks, states = beliefs.shape
        known = np.full(tasks, NO_LABEL) if gold is None else gold.astype(np.int64)
        is_large = len(self.answers) * states >= WORTH_TWO_THREADS
        prior = prior / prior.sum()
        unrolled = is_large and states <= MOST_UNROLLED
        start = tuple(prior.tolist()) if unrolled else prior
        likelihoods = np.ascontiguousarray(likelihoods)

        def update_range(first: int, last: int) -> PairCounts:
            said = np.zeros_like(likelihoods)
            totals = np.zeros(states)
            change = em_step(
                starts=self._starts[first : last + 1],
                pairs=self._by_task,
                likelihoods=likelihoods,
                prior=start,
                gold=known[first:last],
                states_per_class=states // self.answers.classes,
                beliefs=beliefs[first:last],
                said=said,
                totals=totals,
            )
            return PairCounts(said, totals, change)

        if not is_large:
            return update_range(0, tasks)
        # Always two halves, so that sums are rounded alike on every machine.
        with ThreadPoolExecutor(1) as thread:
            pending = thread.submit(update_range, tasks // 2, tasks)
            one = update_range(0, tasks // 2)
            other = pending.result()
        np.add(one.said, other.said, out=one.said)
        return PairCounts(one.said, one.totals + other.totals, one.change + other.change)

    def sum_by_worker(self, said: Weights) -> Weights:
        return _sum_by_group(said, self.worker, self.answers.workers)

    def sum_by_label(self, said: Weights) -> Weights:
        return _sum_by_group(said, self.label, self.answers.classes)

    def diagonal(self, said: Weights) -> Weights:
        """For each worker and class, the count of right answers."""
        right = np.zeros((self.answers.workers, said.shape[1]))
        right[self.worker, self.label] = said[self.all, self.label]
        return right


def _sum_by_group(table: Weights, groups: Indices, count: int) -> Weights:
    from scipy.sparse import csc_array

    members = csc_array(
        (np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (count, len(groups))
    )
    return np.asarray(members @ table)
