"""On-demand sampling (Haghtalab, Jordan and Zhao 2022), for players who disagree about the labels.

The center plays a game between two sets of multiplicative weights. The learner's weights, over a
small list of hypotheses, move towards those with few mistakes. The auditor's weights, over the
players, move towards those on whom the learner does worst, and choose who supplies the next
example. The output is a randomized classifier: the average of the learner's distributions.

Guarantee: with probability 1 − δ, the worst player's loss is within ε of the best possible.
Cost: exactly 2T examples drawn and sent, where T = 16(2·ln|H| + 9k·ln(k/δ))/ε². The center then
sends the result, at 64 bits for each hypothesis.

Unlike the paper, we choose the players for k steps at a time. That keeps the choice independent of
the examples that audit those steps, and lets the k steps share one round.
"""

import math
from typing import Annotated, cast

import numpy as np

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps.assumptions import HONEST
from pacwire.center.collaborative.steps.mixture import Examples
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Listed, Sample
from pacwire.learning.ensembles import RandomizedClassifier
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Setting, UpTo, message
from pacwire.protocol.options import Sizing

EXAMPLES_PER_LEDGER_ROUND = 30  # the ledger's record of a round takes as much memory as these


@message
class DrawPicked:
    players: tuple[Annotated[int, UpTo(lambda setting: max(1, setting.k - 1))], ...]

    def answer(self, me: Player) -> Examples:
        """One example to audit, then one for each time that this player was picked."""
        return Examples(me.draw(1 + self.players.count(me.id)))


@message
class KeepAverage:
    probabilities: tuple[float, ...]

    def answer(self, me: Player) -> None:
        me.keep(RandomizedClassifier(_listed(me.setting).members, np.array(self.probabilities)))


def horizon(setting: Setting) -> int:
    """T, the number of steps, rounded up to a multiple of k."""
    k = setting.k
    log_size = _listed(setting).log_size
    steps = 16 * (2 * log_size + 9 * k * math.log(k / setting.delta)) / setting.epsilon**2
    return k * math.ceil(setting.options.multiplier * steps / k)


def _softmax(log_weights: Weights) -> Weights:
    weights: Weights = np.exp(log_weights - log_weights.max())
    return weights / float(weights.sum())


def _listed(setting: Setting) -> Listed:
    return cast(Listed, setting.hypotheses)


LISTED = Assumption(
    "the class is small enough to list",
    lambda setting: isinstance(setting.hypotheses, Listed),
    "on-demand needs a class small enough to list, as in the rivals scenario.",
    required=True,
)


def forecast(setting: Setting) -> Forecast:
    steps = horizon(setting)
    k = setting.k
    return Forecast(
        examples_drawn=2 * steps,
        examples_sent=2 * steps,
        other_bits=steps * max(1, k - 1).bit_length() + 64 * len(_listed(setting).members),
        examples_held=steps / k * (EXAMPLES_PER_LEDGER_ROUND + k),
    )


@register("on-demand", options=Sizing, forecast=forecast, assumes=[LISTED, HONEST], aim="minimax")
def on_demand(net: Network) -> None:
    """Learn one randomized classifier for players who disagree about the labels."""
    k = net.setting.k
    steps = horizon(net.setting)
    hypotheses = _listed(net.setting)
    learner_rate = math.sqrt(8 * hypotheses.log_size / steps)
    auditor_rate = math.sqrt(8 * math.log(k) / (k * steps))
    # Both sets of weights are kept as logarithms.
    learner = np.zeros(len(hypotheses.members))
    auditor = np.zeros(k)
    average = np.zeros_like(learner)
    for _ in range(steps // k):
        picks = net.rng.choice(k, k, p=_softmax(auditor))
        with net.phase("learn"):
            posts = net.broadcast(DrawPicked(tuple(picks.tolist())))
        losses = hypotheses.losses(Sample.join(post.sample for post in posts.values()))
        # Each player's first example audits the learner. `rows` steps through its others.
        rows = np.cumsum([0] + [len(post.sample) for post in posts.values()])[:-1]
        audits = losses[rows]
        for player in picks:
            probabilities = _softmax(learner)
            average += probabilities / steps
            auditor += auditor_rate * (audits @ probabilities)
            rows[player] += 1
            learner -= learner_rate * losses[rows[player]]
    with net.phase("adopt"):
        net.broadcast(KeepAverage(tuple(average / average.sum())))
