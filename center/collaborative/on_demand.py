"""On-demand sampling (Haghtalab, Jordan and Zhao 2022), for a small listed class and any labels.

A learner runs multiplicative weights over the hypotheses, on examples from players that an auditor
picks; the auditor moves its weight to the players on whom the learner does worst. Guarantee: the
learner's average distribution has worst-player loss at most OPT + ε with probability 1 − δ.
Cost: exactly 2T examples drawn and sent, for T = 16(2·ln|H| + 9k·ln(k/δ))/ε².

We move the auditor's weights only after each block of k steps, which keeps them independent of the
audit examples, and lets a block take one round. The center sends the result, as a word a member.
"""

import math
from typing import Annotated, cast

import numpy as np

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps.mixture import HONEST, Examples
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Listed, Sample
from pacwire.learning.ensembles import Lottery
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Setting, UpTo, message
from pacwire.protocol.options import Sizing

EXAMPLES_PER_LEDGER_ROUND = 30  # what the record of one round takes in memory


@message
class DrawPicked:
    players: tuple[Annotated[int, UpTo(lambda setting: max(1, setting.k - 1))], ...]

    def answer(self, me: Player) -> Examples:
        """One example to audit, then one for each time that this player was picked."""
        return Examples(me.draw(1 + self.players.count(me.id)))


@message
class KeepAverage:
    chances: tuple[float, ...]

    def answer(self, me: Player) -> None:
        me.keep(Lottery(_listed(me.setting).members, np.array(self.chances)))


def horizon(setting: Setting) -> int:
    k = setting.k
    log_size = _listed(setting).log_size
    steps = 16 * (2 * log_size + 9 * k * math.log(k / setting.delta)) / setting.epsilon**2
    return k * math.ceil(setting.options.multiplier * steps / k)


def _normalised(logarithms: Weights) -> Weights:
    weights: Weights = np.exp(logarithms - logarithms.max())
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
    """One lottery for players who disagree."""
    k = net.setting.k
    steps = horizon(net.setting)
    hypotheses = _listed(net.setting)
    learner_rate = math.sqrt(8 * hypotheses.log_size / steps)
    auditor_rate = math.sqrt(8 * math.log(k) / (k * steps))
    # Logarithms of weights.
    learner = np.zeros(len(hypotheses.members))
    auditor = np.zeros(k)
    average = np.zeros_like(learner)
    for _ in range(steps // k):
        picks = net.rng.choice(k, k, p=_normalised(auditor))
        with net.phase("learn"):
            posts = net.broadcast(DrawPicked(tuple(picks.tolist())))
        losses = hypotheses.losses(Sample.join(post.sample for post in posts.values()))
        rows = np.cumsum([0] + [len(post.sample) for post in posts.values()])[:-1]
        audits = losses[rows]
        for player in picks:
            chances = _normalised(learner)
            average += chances / steps
            auditor += auditor_rate * (audits @ chances)
            rows[player] += 1
            learner -= learner_rate * losses[rows[player]]
    with net.phase("adopt"):
        net.broadcast(KeepAverage(tuple(average / average.sum())))
