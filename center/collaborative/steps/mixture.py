"""Learning a mixture of the players' distributions by the quota rule.

Player i broadcasts ⌈π_i · m(ε, δ, η_i)⌉ examples, and everybody runs ERM on the union. The mixture
error is then at most ε with probability 1 − δ. Unequal noise rates do not mix into uniform noise at
their mean, as Heinecke (2020, Lemma 27) takes them to: the ERM must weigh each player's mistakes by
how far its labels can be trusted, or else size everybody for the worst rate.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacwire.center.assumptions import Assumption, HiddenAssumption
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample, majority_of
from pacwire.protocol import Network, Player, Setting, Shared, message

HONEST = HiddenAssumption(
    "no player is an adversary",
    lambda setting, facts: not facts.adversaries,
    "Its guarantee is for honest players, and does not cover adversaries. Try robust.",
)
ONE_TARGET = HiddenAssumption(
    "one hypothesis suits every player",
    lambda setting, facts: not facts.conflicting,
    "Its guarantee needs one hypothesis that suits every player. Try on-demand.",
)


TWO_CLASSES = Assumption(
    "there are two classes",
    lambda setting: setting.classes == 2,
    lambda setting: (
        f"Boosting is for two classes, and here there are {setting.classes:,}. Name one to tell "
        "from the rest with --positive, or choose another protocol."
    ),
    required=True,
)


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """A public plan to learn the `weights` mixture to (ε, δ), on `scale` times the usual size.

    Everybody can work each plan out from the verdicts before it, so none is sent.
    """

    weights: Mapping[int, int]
    epsilon: float
    delta: float
    scale: int = 1
    number: int = 1

    @cached_property
    def total_weight(self) -> int:
        return sum(self.weights.values())

    def share_of(self, size: int, player: int) -> int:
        return -(-self.scale * size * self.weights[player] // self.total_weight)

    def quota(self, setting: Setting, player: int) -> int:
        eta = sizing_noise(setting, player)
        return self.share_of(setting.sample_size(self.epsilon, self.delta, eta), player)

    def exhausts(self, setting: Setting, players: Iterable[int]) -> bool:
        """Whether these players use every example they have, so that going on could only repeat."""
        return all(self.quota(setting, i) >= setting.supply.held(i) for i in players)


@message
class Examples:
    sample: Sample


@message
class DrawQuota:
    mixture: Shared[Mixture]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.mixture).quota(me.setting, me.id)))


def learn_mixture(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    with net.phase("learn"):
        return net.share(erm, net.broadcast(DrawQuota(mixture), to=net.read(mixture).weights))


class FreshSamples:
    """How players learn one mixture after another, unless their world brings another way."""

    def learn(self, net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
        return learn_mixture(net, mixture)

    def combine(self, net: Network, members: Sequence[Shared[Hypothesis]]) -> Shared[Hypothesis]:
        """One classifier for all the mixtures so far."""
        return net.share(vote, *members)


def vote(setting: Setting, *members: Hypothesis) -> Hypothesis:
    return majority_of(members)


def erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    union = Sample.join(post.sample for post in posts.values())
    rates = np.array([setting.noise[player] for player in posts])
    if not setting.hypotheses.exact or (rates == rates[0]).all():
        return setting.hypotheses.fit(union)
    counts = np.array([len(post.sample) for post in posts.values()])
    noisy = rates > 0
    trust = np.zeros(len(rates))
    trust[noisy] = np.log((1 - rates[noisy]) / rates[noisy])
    trust[~noisy] = 1 + trust @ counts  # one noiseless mistake outweighs all the noisy ones
    return setting.hypotheses.fit(union, trust.repeat(counts))


def sizing_noise(setting: Setting, player: int) -> float:
    return setting.noise[player] if setting.hypotheses.exact else setting.worst_noise


def forecast_mixture(setting: Setting, mixture: Mixture) -> Forecast:
    """One use of the quota rule. With doubling sizes, the players may send all they have."""
    quotas = sum(mixture.quota(setting, player) for player in mixture.weights)
    wanted = math.inf if setting.options.sizes == "doubling" else quotas
    size = min(wanted, setting.supply.total)
    return Forecast(examples_drawn=size, examples_sent=size, examples_held=size)
