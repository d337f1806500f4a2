"""Learning a mixture of the players' distributions by the quota rule.

Player i broadcasts ⌈π_i · m(ε, δ, η_i)⌉ examples, and everybody runs ERM on the union. The mixture
error is then at most ε with probability 1 − δ. Unequal noise rates do not mix into uniform noise at
their mean, as Heinecke (2020, Lemma 27) takes them to: the ERM must weigh each player's mistakes by
how far its labels can be trusted, or else size everybody for the worst rate.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Setting, Shared, message


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """A public plan to learn the `weights` mixture to (ε, δ), on `scale` times the usual size."""

    weights: Mapping[int, int]
    epsilon: float
    delta: float
    scale: int = 1

    @cached_property
    def total_weight(self) -> int:
        return sum(self.weights.values())

    def share_of(self, size: int, player: int) -> int:
        return -(-self.scale * size * self.weights[player] // self.total_weight)

    def quota(self, setting: Setting, player: int) -> int:
        eta = sizing_noise(setting, player)
        return self.share_of(setting.sample_size(self.epsilon, self.delta, eta), player)


@message
class Examples:
    sample: Sample


@message
class Contribute:
    mixture: Shared[Mixture]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.mixture).quota(me.setting, me.id)))


def learn_mixture(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    with net.phase("learn"):
        return net.share(erm, net.broadcast(Contribute(mixture), to=net.read(mixture).weights))


def erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    union = Sample.join(post.sample for post in posts.values())
    rates = np.array([setting.noise[player] for player in posts])
    if not setting.hypotheses.exact or (rates == rates[0]).all():
        return setting.hypotheses.fit(union)
    counts, noisy = np.array([len(post.sample) for post in posts.values()]), rates > 0
    trust = np.zeros(len(rates))
    trust[noisy] = np.log((1 - rates[noisy]) / rates[noisy])
    trust[~noisy] = 1 + trust @ counts  # one noiseless mistake outweighs all the noisy ones
    return setting.hypotheses.fit(union, trust.repeat(counts))


def sizing_noise(setting: Setting, player: int) -> float:
    return setting.noise[player] if setting.hypotheses.exact else setting.worst_noise


def forecast_mixture(setting: Setting, epsilon: float, delta: float) -> int:
    """The most that one use of the quota rule sends. A table's players may send all they have."""
    if setting.rows and setting.options.sizes == "doubling":
        return sum(setting.rows)
    size = setting.sample_size(epsilon, delta, setting.worst_noise) + setting.k
    return int(min(size, sum(setting.rows) if setting.rows else math.inf))
