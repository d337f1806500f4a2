"""Finding accurate workers: newcomers answer a few rows, and only the promising ones go on.

At first newcomers are tested on the rows whose labels are most certain. Their answers count as
votes too, so those labels grow more certain as screening goes on. That fails when workers make the
same mistakes, because their votes then agree on wrong labels. So if it takes too long, newcomers
are tested against pseudo-labels: the classifier's predictions for fresh rows that it is sure of.
"""

import math

import numpy as np

from pacwire.center.labelling.steps.voting import LABEL_CONFIDENCE, expected_log_odds, top_workers
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.answers import places_in_groups
from pacwire.learning.pools import PoolModel
from pacwire.learning.sample import Indices
from pacwire.protocol import CrowdNetwork

# Accuracies.
TARGET_ACCURACY = 0.86  # no newcomers are tested while the top workers are this good
EXCELLENT_ACCURACY = 0.9  # testing stops at once when they are better than this
MIN_IMPROVEMENT = 0.05  # a newcomer must look this much better than the top workers
PASS_MARK_RANGE = 0.84, 0.89

# One wave of newcomers.
FIRST_WAVE_SIZE = 10
WAVE_SIZE = 24
FIRST_TESTS = 3
TESTS_PER_STAGE = 2
MAX_STAGES = 12
FINALISTS = 3
MAX_TESTS = 40
CONFIRMATION_TESTS = 50  # for those who pass, since one of hundreds of newcomers will be lucky

# A worker is tested further while the probability that it beats the pass mark is between these.
DROP_BELOW_PRIOR = 0.6  # times that probability for an untested worker
DROP_BELOW = 0.01
ACCEPT_ABOVE = 0.95

# Budgets, in labels.
LABELS_PER_BATCH = 200
LABELS_BEFORE_PSEUDO_LABELS = 1500
INITIAL_BUDGET_IN_ROWS = 100  # screening may cost what voting on this many rows would
INITIAL_BUDGET_RANGE = 300, 4000
LATER_BUDGET_SHARE = 0.35  # of all the labels bought


class Screening:
    """Decides when to test new workers, and tests them."""

    def __init__(self, net: CrowdNetwork, crowd: WorkerModel, already_spent: int) -> None:
        self._net = net
        self._crowd = crowd
        self._spent = already_spent

    def screen_workers(self, unlabelled: Indices, batch_size: int, model: PoolModel | None) -> bool:
        """Test new workers before a batch. Return True if the initial screening is unfinished."""
        crowd = self._crowd
        limit_for_batch = self._spent + max(LABELS_PER_BATCH, batch_size)
        while self._spent < _screening_budget(self._net, crowd):
            accuracy = top_workers_accuracy(self._net, crowd, batch_size)
            if accuracy >= TARGET_ACCURACY:
                break
            if self._spent >= limit_for_batch:
                return self._spent < initial_budget(self._net, crowd)
            pass_mark = float(np.clip(accuracy + MIN_IMPROVEMENT, *PASS_MARK_RANGE))
            bought_before = crowd.labels_bought
            if model and self._voting_has_stalled() and len(unlabelled) > MAX_TESTS:
                self._test_against_model(model, unlabelled, pass_mark)
            else:
                self._test_against_votes(unlabelled, pass_mark, batch_size)
            bought = crowd.labels_bought - bought_before
            if bought == 0:  # no workers or labels are left
                break
            self._spent += bought
        return False

    def _voting_has_stalled(self) -> bool:
        budget = initial_budget(self._net, self._crowd)
        return self._spent > min(LABELS_BEFORE_PSEUDO_LABELS, budget)

    def _test_against_votes(self, unlabelled: Indices, pass_mark: float, batch_size: int) -> None:
        crowd = self._crowd
        newcomers = crowd.recruit(WAVE_SIZE if crowd.recruited else FIRST_WAVE_SIZE)
        first_rows = _choose_test_rows(crowd, unlabelled)[: 2 * FIRST_TESTS]
        crowd.buy(
            np.repeat(newcomers, FIRST_TESTS), np.resize(first_rows, FIRST_TESTS * len(newcomers))
        )
        for stage in range(MAX_STAGES):
            crowd.update()
            if top_workers_accuracy(self._net, crowd, batch_size) > EXCELLENT_ACCURACY:
                return
            places = max(WAVE_SIZE // 2 ** (stage // 2), FINALISTS)  # halved at every other stage
            candidates = _find_undecided(crowd, pass_mark)[:places]
            if not _buy_next_tests(crowd, candidates, _choose_test_rows(crowd, unlabelled)):
                return

    def _test_against_model(self, model: PoolModel, unlabelled: Indices, pass_mark: float) -> None:
        crowd = self._crowd
        surest_first = unlabelled[np.argsort(-model.margins(unlabelled), kind="stable")]
        surest_third = surest_first[: len(unlabelled) // 3]

        def test(workers: Indices, tests_each: int) -> int:
            rows = self._net.rng.choice(surest_third, tests_each * len(workers))
            if bought := crowd.test(np.repeat(workers, tests_each), rows, model.predict):
                crowd.update()
            return bought

        candidates = newcomers = crowd.recruit(WAVE_SIZE)
        while len(candidates) and test(candidates, TESTS_PER_STAGE):
            candidates = np.intersect1d(_find_undecided(crowd, pass_mark), newcomers)
        passed = newcomers[crowd.accuracy[newcomers] >= TARGET_ACCURACY]
        test(passed, CONFIRMATION_TESTS)
        if (crowd.accuracy[passed] >= TARGET_ACCURACY).any():
            # The others would outvote a good worker on just the rows that they all get wrong.
            crowd.discard_votes(crowd.accuracy < TARGET_ACCURACY)


def top_workers_accuracy(net: CrowdNetwork, crowd: WorkerModel, batch_size: int) -> float:
    """Return the mean accuracy of the workers who would label the next two batches."""
    top = top_workers(crowd, net.setting, 2 * batch_size)
    return float(crowd.accuracy[top].mean()) if len(top) else 0


def _screening_budget(net: CrowdNetwork, crowd: WorkerModel) -> float:
    """Return the labels that screening may have used by now: at most half of any budget."""
    bought = crowd.labels_bought
    wanted = max(initial_budget(net, crowd), LATER_BUDGET_SHARE * bought)
    return min(wanted, (bought + net.labels_left) / 2)


def initial_budget(net: CrowdNetwork, crowd: WorkerModel) -> float:
    """The worse the average worker is, the more votes a good one saves, so the longer we look."""
    classes = net.setting.classes
    accuracy = crowd.prior @ crowd.accuracy_grid
    log_odds_per_vote = expected_log_odds(accuracy, classes)
    log_odds_needed = math.log(LABEL_CONFIDENCE / (1 - LABEL_CONFIDENCE) * (classes - 1))
    votes_per_row = log_odds_needed / max(float(log_odds_per_vote), 1e-9)
    return float(np.clip(INITIAL_BUDGET_IN_ROWS * votes_per_row, *INITIAL_BUDGET_RANGE))


def _choose_test_rows(crowd: WorkerModel, unlabelled: Indices) -> Indices:
    """Return the rows with the most certain labels, and then unlabelled ones if those are few."""
    rows, probabilities = crowd.infer_labels()
    certain = rows[np.argsort(-probabilities.max(axis=1), kind="stable")][:MAX_TESTS]
    fresh = unlabelled[:MAX_TESTS]
    return np.append(certain, fresh[~np.isin(fresh, certain)])[:MAX_TESTS]


def _find_undecided(crowd: WorkerModel, pass_mark: float) -> Indices:
    """Return the workers who are worth more tests, the most promising first."""
    passing = crowd.accuracy_grid > pass_mark
    p_pass = crowd.posterior[:, passing].sum(axis=1)
    drop_below = max(DROP_BELOW_PRIOR * crowd.prior[passing].sum(), DROP_BELOW)
    is_undecided = (drop_below < p_pass) & (p_pass < ACCEPT_ABOVE)
    may_be_tested = (crowd.load < MAX_TESTS) & (crowd.capacity > MAX_TESTS)
    workers = np.flatnonzero(is_undecided & may_be_tested)
    return workers[np.argsort(-p_pass[workers], kind="stable")]


def _buy_next_tests(crowd: WorkerModel, workers: Indices, test_rows: Indices) -> int:
    """Have each worker answer the next few test rows that it has not seen. Return the count."""
    workers, rows = np.repeat(workers, len(test_rows)), np.tile(test_rows, len(workers))
    unseen = ~crowd.has_answered(workers, rows)
    workers, rows = workers[unseen], rows[unseen]
    next_few = places_in_groups(workers) < TESTS_PER_STAGE
    return crowd.buy(workers[next_few], rows[next_few])
