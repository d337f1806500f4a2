"""The (worker, answer) pairs that occur. Counting by them keeps confusion matrices sparse."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Weights

WORTH_TWO_THREADS = 200_000  # answers × states
MOST_UNROLLED = 8  # states


@dataclass(frozen=True, eq=False)
class Counts:
    """Summed beliefs, for each state: `said` of each pair's tasks, `totals` of answered tasks."""

    said: Weights
    totals: Weights
    moved: float = np.inf


class Pairs:
    """`worker` and `label` describe each pair, and `of_row` gives each answer's."""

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

    def counts(self, beliefs: Weights) -> Counts:
        from pacwire.learning.crowds.sweeps import count

        said = np.zeros((len(self.all), beliefs.shape[1]))
        count(self._starts, self._by_task, np.ascontiguousarray(beliefs), said)
        return Counts(said, (self.answers.each > 0).astype(np.float64) @ beliefs)

    def sweep(
        self, beliefs: Weights, chances: Weights, prior: Weights, gold: Indices | None
    ) -> Counts:
        """Replace the beliefs by Bayes' rule. A class may have several states, side by side."""
        from pacwire.learning.crowds.sweeps import sweep

        tasks, states = beliefs.shape
        known = np.full(tasks, NO_LABEL) if gold is None else gold.astype(np.int64)
        is_large = len(self.answers) * states >= WORTH_TWO_THREADS
        prior = prior / prior.sum()
        unrolled = is_large and states <= MOST_UNROLLED
        start = tuple(prior.tolist()) if unrolled else prior
        chances = np.ascontiguousarray(chances)

        def over(first: int, last: int) -> Counts:
            said = np.zeros_like(chances)
            totals = np.zeros(states)
            moved = sweep(
                starts=self._starts[first : last + 1],
                pairs=self._by_task,
                chances=chances,
                prior=start,
                gold=known[first:last],
                states_a_class=states // self.answers.classes,
                beliefs=beliefs[first:last],
                said=said,
                totals=totals,
            )
            return Counts(said, totals, moved)

        if not is_large:
            return over(0, tasks)
        # Always two halves, so that sums are rounded alike on every machine.
        with ThreadPoolExecutor(1) as thread:
            pending = thread.submit(over, tasks // 2, tasks)
            one = over(0, tasks // 2)
            other = pending.result()
        np.add(one.said, other.said, out=one.said)
        return Counts(one.said, one.totals + other.totals, one.moved + other.moved)

    def of_worker(self, said: Weights) -> Weights:
        return _summed(said, self.worker, self.answers.workers)

    def of_label(self, said: Weights) -> Weights:
        return _summed(said, self.label, self.answers.classes)

    def diagonal(self, said: Weights) -> Weights:
        """For each worker and class, the count of right answers."""
        right = np.zeros((self.answers.workers, said.shape[1]))
        right[self.worker, self.label] = said[self.all, self.label]
        return right


def _summed(table: Weights, groups: Indices, count: int) -> Weights:
    from scipy.sparse import csc_array

    members = csc_array(
        (np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (count, len(groups))
    )
    return np.asarray(members @ table)
