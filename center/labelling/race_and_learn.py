"""Find accurate workers while learning, so that most rows need only one answer.

This is pacwire's own protocol for a crowd that labels a table. It is told no noise rates, and needs
no true labels. If `options.gold` gives it some, it tests workers on those first. For each batch it:

1. Tests new workers on a few rows, unless it already has accurate ones or has spent enough on that.
2. Chooses 20% more rows: mostly those that the model is least sure of (Lewis and Gale 1994), and
   some at random. Rows whose labels the model contradicts get another vote.
3. Has the top workers label them. A row whose label is still uncertain goes on to other workers,
   so in a crowd with no experts this becomes a weighted vote.
4. Fits the learner to every label so far, including those from the tests.

It stops when newer models no longer beat older ones by the tolerance, at its budget, or when every
row is labelled. It assumes that a random worker is right more often than a guess would be.
"""

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.active_learning import ActiveLearner
from pacwire.center.labelling.steps.answer_store import budget_spent, task_limit_reached
from pacwire.center.labelling.steps.quiz import Quiz
from pacwire.center.labelling.steps.screening import Screening
from pacwire.center.labelling.steps.voting import MAX_VOTES, audit, vote_one_at_a_time
from pacwire.center.labelling.steps.worker_model import WEAK_Z, WorkerModel
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import CrowdNetwork, PoolSetting
from pacwire.protocol.crowds.options import GoldBudget, TaskLimit

MAX_VOTES_WHILE_SCREENING = 2  # an accurate worker may yet make more votes needless
MIN_GOLD_FOR_QUIZ = 15  # with fewer, even a perfect score does not show a worker to be accurate
CONTRADICTED = (
    "Other workers tend to contradict the top workers, who may be a gang. Buy more labels."
)
UNCONFIRMED = (
    "Other workers agree with the top workers little more than guessers would, so the top workers "
    "could be experts or a gang. Check a few labels yourself."
)


class RaceAndLearnOptions(GoldBudget, TaskLimit):
    pass


def forecast(setting: PoolSetting) -> Forecast:
    return Forecast(examples_held=setting.rows, partial=True)


@register("race-and-learn", options=RaceAndLearnOptions, forecast=forecast)
def race_and_learn(net: CrowdNetwork) -> Hypothesis:
    """Find accurate workers by their agreement, and have them label the most useful rows."""
    crowd = WorkerModel(net)
    learner = ActiveLearner(net, crowd)
    strategy = learner.strategy
    with net.phase("gold"):
        crowd.buy_gold(strategy.unlabelled[: GoldBudget.of(net.setting).gold or 0])
    if not len(strategy.unlabelled):
        return learner.refit()
    quiz = Quiz(net, crowd)
    if len(crowd.gold_rows) >= MIN_GOLD_FOR_QUIZ:
        with net.phase("quiz"):
            quiz.screen_workers(strategy.batch_size)
    screening = Screening(net, crowd, already_spent=quiz.spent)
    while True:
        bought_before = crowd.labels_bought
        size = strategy.batch_size
        with net.phase("race"):
            still_screening = screening.screen_workers(strategy.unlabelled, size, strategy.model)
        rows = np.union1d(strategy.choose_new_rows(size), strategy.choose_rows_to_relabel(size))
        with net.phase("label"):
            max_votes = MAX_VOTES_WHILE_SCREENING if still_screening else MAX_VOTES
            vote_one_at_a_time(net, crowd, net.rng.permutation(rows), max_votes)
            audit(net, crowd, until_settled=learner.has_converged())
        model = learner.refit()

        if net.labels_left < 1:
            if crowd.agreement_z < 0 and not crowd.has_gold:
                net.note(CONTRADICTED)
            raise budget_spent(net, model)
        learner.give_up_if_crowd_is_guessing()
        bought_nothing = crowd.labels_bought == bought_before
        if bought_nothing and len(strategy.unlabelled):
            raise task_limit_reached(model)
        workers_are_settled = not (still_screening or crowd.needs_audit)
        if bought_nothing or (workers_are_settled and learner.has_converged()):
            if crowd.agreement_z < WEAK_Z and not crowd.has_gold:
                net.note(UNCONFIRMED)
            return model
