"""Estimates of each worker's accuracy and each row's label, from the answers bought so far.

This is the one-coin model: a worker is right with some probability, and otherwise picks a wrong
class at random. It is fitted by belief propagation, as in Karger, Oh and Shah (2011). Each answer
is scored against the other answers to its row, and each of those is weighted by its worker's other
answers, so that no answer vouches for itself. The prior over accuracies is learned from the crowd.
"""

import math
from collections.abc import Callable

import numpy as np

from pacwire.center.labelling.steps.answer_store import AnswerStore
from pacwire.learning.answers import NO_LABEL, places_in_groups
from pacwire.learning.crowds.beliefs import softmax, vote_weights
from pacwire.learning.sample import Indices, Labels, Mask, Weights
from pacwire.protocol import CrowdNetwork
from pacwire.protocol.crowds.options import TaskLimit

# A worker has one of these skills: −1 is always wrong, 0 guesses, and 1 is always right.
SKILLS = np.array([-0.96, -0.7, -0.4, -0.2, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96])
INITIAL_PRIOR = np.array([2, 1, 1, 1, 4, 4, 6, 6, 6, 6, 6, 6, 6, 5, 3]) / 63
PRIOR_WEIGHT = 8  # the initial prior counts as this many workers
CLASS_PRIOR_WEIGHT = 10  # rows of each class, imagined
ITERATIONS = 4
MAX_AUDITED_WORKERS = 500
CLEAR_Z = 2.5
WEAK_Z = 1.5  # a smaller z-score neither confirms the top workers nor suggests that they collude
GOLD_LOG_ODDS = 1e6  # no number of votes can overturn a true label
PSEUDO_LABEL_ACCURACY = 0.9  # assumed for the classifier, on the rows that it is surest of


class WorkerModel:
    """Recruits workers in a random order, buys their answers, and keeps the estimates.

    Workers are numbered here in the order of recruitment. `ids` gives the crowd's own numbers.

    Attributes:
        accuracy_grid: The accuracy that each of `SKILLS` means, with this many classes.
        prior: The estimated share of the crowd at each point of the grid.
        posterior: For each recruited worker, a distribution over the grid.
        gold_rows: The rows whose true labels were bought.
        agreement_z: How far above chance the workers agree with the inferred labels, as a z-score.
    """

    def __init__(self, net: CrowdNetwork) -> None:
        setting = net.setting
        self._net = net
        self._store = AnswerStore(net)
        self._classes = setting.classes
        self._task_limit = TaskLimit.of(setting).task_limit or math.inf
        self._ids = net.rng.permutation(setting.workers)
        self._number_of_id = np.argsort(self._ids)

        guessing = 1 / setting.classes
        self.accuracy_grid: Weights = guessing + SKILLS * np.where(
            SKILLS < 0, guessing, 1 - guessing
        )
        self.prior = INITIAL_PRIOR
        self.posterior = np.zeros((0, len(SKILLS)))
        self.agreement_z = 0.0
        self._class_shares = np.full(setting.classes, guessing)
        self.gold_rows, self._gold_labels = np.zeros((2, 0), np.int64)

        # The stored answers that count as votes, and the log-odds that each adds to its label.
        self._votes = np.zeros(0, np.int64)
        self._vote_weights = np.zeros(0)
        # Log-likelihoods for each worker and skill: from those votes, and from anything else.
        self._vote_evidence = np.zeros_like(self.posterior)
        self._other_evidence = np.zeros_like(self.posterior)

    @property
    def labels_bought(self) -> int:
        return len(self._store)

    @property
    def recruited(self) -> int:
        return len(self.posterior)

    @property
    def accuracy(self) -> Weights:
        """Each recruited worker's posterior mean accuracy."""
        return self.posterior @ self.accuracy_grid

    @property
    def load(self) -> Indices:
        """How many labels each recruited worker has given."""
        return self._store.answers.load[self._ids[: self.recruited]]

    @property
    def capacity(self) -> Weights:
        """How many more labels each recruited worker may give."""
        return self._task_limit - self.load.astype(np.float64)

    @property
    def labelled_rows(self) -> Indices:
        """The rows that have a vote or a true label, in ascending order."""
        return np.union1d(self._vote_rows, self.gold_rows)

    @property
    def needs_audit(self) -> bool:
        """Whether the top workers might be colluders, and asking more newcomers would tell."""
        # With true labels, a crowd that is clearly wrong leaves no more doubt than a right one.
        evidence = abs(self.agreement_z) if self.has_gold else self.agreement_z
        return evidence < CLEAR_Z and not self._has_audited_enough

    @property
    def has_gold(self) -> bool:
        return len(self.gold_rows) > 0

    def ids(self, workers: Indices) -> Indices:
        return self._ids[workers]

    def count_votes(self, rows: Indices) -> Indices:
        return np.bincount(self._vote_rows, minlength=self._store.answers.tasks)[rows]

    def has_answered(self, workers: Indices, rows: Indices) -> Mask:
        return self._store.has_answered(self.ids(workers), rows)

    def infer_labels(self) -> tuple[Indices, Weights]:
        """Return the labelled rows, and for each the probability of every class."""
        rows = self.labelled_rows
        return rows, softmax(self._log_odds(rows))

    def recruit(self, count: int) -> Indices:
        """Return up to `count` workers who have not been seen before."""
        new = np.arange(self.recruited, min(self.recruited + count, len(self._ids)))
        self.posterior = np.vstack([self.posterior, np.tile(self.prior, (len(new), 1))])
        self._other_evidence = np.pad(self._other_evidence, [(0, len(new)), (0, 0)])
        return new

    def buy_gold(self, rows: Indices) -> None:
        """Buy these rows' true labels. Each is charged as a golden query."""
        if len(rows):
            self.gold_rows = np.append(self.gold_rows, rows)
            self._gold_labels = np.append(self._gold_labels, self._net.golden(rows))

    def score_on_gold(self, workers: Indices) -> Weights:
        """Return the share of each worker's answers to gold rows that were right."""
        answers = self._store.answers
        truth = np.full(answers.tasks, NO_LABEL)
        truth[self.gold_rows] = self._gold_labels
        tests = answers[truth[answers.task] != NO_LABEL]
        right = tests[tests.label == truth[tests.task]]
        accuracies: Weights = right.load / tests.load.clip(1)
        return accuracies[self.ids(workers)]

    def buy(self, workers: Indices, rows: Indices) -> int:
        """Buy the answers that are new and within the task limit and budget. Return how many."""
        new = self._store.find_new(self.ids(workers), rows)
        workers, rows = workers[new], rows[new]
        within_limit = places_in_groups(workers) < self.capacity[workers]
        workers, rows = workers[within_limit], rows[within_limit]
        held = len(self._store)
        count = len(self._store.buy(self.ids(workers), rows))
        weights = vote_weights(self.accuracy[workers[:count]], self._classes)
        self._votes = np.append(self._votes, held + np.arange(count))
        self._vote_weights = np.append(self._vote_weights, weights)
        return count

    def test(self, workers: Indices, rows: Indices, predict: Callable[[Indices], Labels]) -> int:
        """Buy answers, and score them against a classifier's pseudo-labels. Return how many."""
        if count := self.buy(workers, rows):
            agrees = self._vote_labels[-count:] == predict(self._vote_rows[-count:])
            if_it_disagrees = (1 - PSEUDO_LABEL_ACCURACY) / (self._classes - 1)
            p_right = np.where(agrees, PSEUDO_LABEL_ACCURACY, if_it_disagrees)
            np.add.at(self._other_evidence, self._voters[-count:], self._log_likelihood(p_right))
        return count

    def discard_votes(self, workers: Mask) -> None:
        """Stop counting these workers' votes, but keep what the votes showed of their accuracy.

        Each worker's first vote stays, because `agreement_z` is computed from first votes.
        """
        self._other_evidence[workers] += self._vote_evidence[workers]
        kept = ~workers[self._voters]
        kept[self._first_votes()] = True
        self._votes = self._votes[kept]
        self._vote_weights = self._vote_weights[kept]

    def update(self) -> None:
        """Estimate the workers' accuracies again, from every vote so far.

        Agreement alone cannot tell colluders from experts. But workers are recruited at random, so
        if most of them contradict the ones that we trust, we trust the wrong side, and swap sides.
        With true labels there is no such doubt.
        """
        self._propagate()
        is_contradicted = self.agreement_z < -(WEAK_Z if self._has_audited_enough else CLEAR_Z)
        if is_contradicted and not self.has_gold:
            self._vote_weights = np.where(self._vote_weights > 0, -1.0, 1.0)
            self.prior = INITIAL_PRIOR
            self._propagate()

    @property
    def _has_audited_enough(self) -> bool:
        return self.recruited >= min(MAX_AUDITED_WORKERS, len(self._ids))

    @property
    def _vote_rows(self) -> Indices:
        return self._store.answers.task[self._votes]

    @property
    def _vote_labels(self) -> Indices:
        return self._store.answers.label[self._votes]

    @property
    def _voters(self) -> Indices:
        return self._number_of_id[self._store.answers.worker[self._votes]]

    def _first_votes(self) -> Indices:
        return np.unique(self._voters, return_index=True)[1]

    def _propagate(self) -> None:
        from scipy.sparse import csr_array

        # A vote says something of its worker only beside another vote, or a true label.
        is_on_gold = np.isin(self._vote_rows, self.gold_rows)
        scored = np.flatnonzero((self.count_votes(self._vote_rows) > 1) | is_on_gold)
        rows = self.labelled_rows
        row_of_vote = rows.searchsorted(self._vote_rows[scored])
        voters = self._voters
        each_vote = np.arange(len(scored))
        own_label = each_vote, self._vote_labels[scored]
        sum_by_worker = csr_array(
            (np.ones(len(scored)), (voters[scored], each_vote)), (self.recruited, len(scored))
        )
        for _ in range(ITERATIONS):
            # From rows to workers: how likely is each vote to be right, going by the other votes?
            log_odds = self._add_class_prior(self._log_odds(rows))[row_of_vote]
            log_odds[own_label] -= self._vote_weights[scored]
            p_right = softmax(log_odds)[own_label]
            log_likelihood = self._log_likelihood(p_right)
            self._vote_evidence = sum_by_worker @ log_likelihood
            log_posterior = self._vote_evidence + self._other_evidence + np.log(self.prior)
            self.posterior = softmax(log_posterior)
            counts = self.posterior.sum(axis=0) + PRIOR_WEIGHT * INITIAL_PRIOR
            self.prior = counts / counts.sum()
            # From workers to rows: how accurate is each voter, going by its other votes?
            accuracy = self.accuracy[voters]
            without_this_vote = softmax(log_posterior[voters[scored]] - log_likelihood)
            accuracy[scored] = without_this_vote @ self.accuracy_grid
            self._vote_weights = vote_weights(accuracy, self._classes)
        # Only first votes are a fair sample: who is asked again depends on how they did.
        self.agreement_z = self._z_score(p_right[np.isin(scored, self._first_votes())])

    def _add_class_prior(self, log_odds: Weights) -> Weights:
        """Allow for classes of unequal size, and estimate their shares again by one step of EM.

        Most votes for a rare class are mistakes, even an expert's, and they are the votes that get
        checked. Without this, checking them would make every worker look poor.
        """
        if self._net.setting.metric.name == "error":  # the default metric when no class is rare
            return log_odds
        with_prior: Weights = log_odds + np.log(self._class_shares)
        counts = softmax(with_prior).sum(axis=0) + CLASS_PRIOR_WEIGHT
        self._class_shares = counts / counts.sum()
        return with_prior

    def _z_score(self, p_right: Weights) -> float:
        """Return how many standard deviations better than guesses these votes are."""
        guessing = 1 / self._classes
        deviation = math.sqrt(guessing * (1 - guessing) * max(len(p_right), 1))
        return float((p_right - guessing).sum() / deviation)

    def _log_likelihood(self, p_right: Weights) -> Weights:
        """Return that of each vote at each accuracy, given the probability that it is right."""
        if_right = np.outer(p_right, self.accuracy_grid)
        if_wrong = np.outer(1 - p_right, 1 - self.accuracy_grid) / (self._classes - 1)
        log_likelihood: Weights = np.log(if_right + if_wrong)
        return log_likelihood

    def _log_odds(self, labelled_rows: Indices) -> Weights:
        """Return the summed weights of the votes for each labelled row and each class."""
        cells = labelled_rows.searchsorted(self._vote_rows) * self._classes + self._vote_labels
        sums = np.bincount(cells, self._vote_weights, len(labelled_rows) * self._classes)
        log_odds = sums.reshape(-1, self._classes).astype(np.float64)
        log_odds[labelled_rows.searchsorted(self.gold_rows), self._gold_labels] += GOLD_LOG_ODDS
        return log_odds
