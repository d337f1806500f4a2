"""Screen workers with a quiz on a few true labels, then learn by uncertainty sampling.

This is what a careful buyer does on a labelling platform, and the strongest simple rival to
`race-and-learn`. It buys the true labels of `options.gold` random rows, 20 by default. Then, for
each batch, it:

1. Gives new workers the quiz, unless accurate ones are known or the search has cost too much. The
   quiz comes in stages of 2, 3, 5 and 10 questions, and only workers with 90% right go on.
2. Chooses 20% more rows: mostly those that the model is least sure of, and some at random. Rows
   whose labels the model contradicts get another vote.
3. Has the best workers label them, usually in one round. An accurate worker labels a row alone,
   and 10% of the rows get a second vote as a check. If no worker is accurate, several vote.
4. Fits the learner to every label so far.

It stops by the same rule as `race-and-learn`: when newer models no longer beat older ones by the
tolerance, at its budget, or when every row is labelled.
"""

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.center.labelling.steps.active_learning import ActiveLearner
from pacwire.center.labelling.steps.answer_store import budget_spent, task_limit_reached
from pacwire.center.labelling.steps.quiz import Quiz
from pacwire.center.labelling.steps.voting import vote_in_few_rounds
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt, PoolSetting
from pacwire.protocol.crowds.options import GoldBudget, TaskLimit

DEFAULT_GOLD = 20
LABEL_CONFIDENCE = 0.8  # low enough that any worker who passed the quiz labels a row alone


class GoldQuizOptions(GoldBudget, TaskLimit):
    pass


def count_gold(setting: CrowdSetting) -> int:
    gold = GoldBudget.of(setting).gold
    if gold == 0:
        raise Halt("infeasible", "gold-quiz needs true labels for its quiz, and options.gold is 0.")
    return gold or DEFAULT_GOLD


def forecast(setting: PoolSetting) -> Forecast:
    return Forecast(examples_held=setting.rows, partial=True)


@register("gold-quiz", options=GoldQuizOptions, forecast=forecast)
def gold_quiz(net: CrowdNetwork) -> Hypothesis:
    """Screen workers on a few true labels, and have the best label the most useful rows."""
    crowd = WorkerModel(net)
    quiz = Quiz(net, crowd)
    learner = ActiveLearner(net, crowd)
    strategy = learner.strategy
    with net.phase("gold"):
        crowd.buy_gold(strategy.unlabelled[: count_gold(net.setting)])
    while len(strategy.unlabelled):
        bought_before = crowd.labels_bought
        size = strategy.batch_size
        with net.phase("quiz"):
            quiz.screen_workers(size)
        new_rows = strategy.choose_new_rows(size)
        rows = np.union1d(new_rows, strategy.choose_rows_to_relabel(size, LABEL_CONFIDENCE))
        with net.phase("label"):
            vote_in_few_rounds(net, crowd, net.rng.permutation(rows), LABEL_CONFIDENCE)
        model = learner.refit()

        if learner.has_converged():
            return model
        if net.labels_left < 1:
            raise budget_spent(net, model)
        if crowd.labels_bought == bought_before:
            raise task_limit_reached(model)
        learner.give_up_if_crowd_is_guessing()
    return strategy.model or learner.refit()
