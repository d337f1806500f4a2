"""Learning one hypothesis from a mixture of the players' distributions.

Player i, with weight π_i in the mixture, draws and broadcasts ⌈π_i · m(ε, δ, η_i)⌉ examples. That
is its quota. Everybody then runs ERM on all the examples, and with probability 1 − δ the result
has error at most ε on the mixture.

Heinecke (2020, Lemma 27) sizes the whole sample by the mean noise rate. That is too small when the
rates differ, because the noisy players may be the only ones who see some points. So each quota
follows the player's own rate, and the ERM trusts a cleaner player's labels more. A learner that
cannot take weights has every quota sized for the worst rate.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample, majority_of
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Setting, Shared, message


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """A mixture of players' distributions, and how well it is to be learned.

    Make one in a shared function, so that every party can compute it and it need not be sent.

    Attributes:
        weights: A whole number for each player in the mixture. Only their ratios matter.
        epsilon: The error allowed on the mixture.
        delta: The probability with which learning it may fail.
        scale: A factor on the sample size.
        number: Which pass or round of the algorithm this is, from 1.
    """

    weights: Mapping[int, int]
    epsilon: float
    delta: float
    scale: int = 1
    number: int = 1

    @property
    def players(self) -> Iterable[int]:
        """The players in the mixture."""
        return self.weights.keys()

    @cached_property
    def total_weight(self) -> int:
        """The sum of the weights."""
        return sum(self.weights.values())

    def share_of(self, size: int, player: int) -> int:
        """A player's part of a sample of `scale` times this size, rounded up."""
        # Whole numbers throughout, since a weight that keeps doubling outgrows a float.
        return -(-self.scale * size * self.weights[player] // self.total_weight)

    def quota(self, setting: Setting, player: int) -> int:
        """How many examples a player draws: ⌈π_i · m(ε, δ, η_i)⌉."""
        eta = noise_for_sizing(setting, player)
        return self.share_of(setting.sample_size(self.epsilon, self.delta, eta), player)

    def exhausts(self, setting: Setting, players: Iterable[int]) -> bool:
        """Whether these players' quotas take all their rows, so that no new example can come."""
        return all(self.quota(setting, i) >= setting.supply.held(i) for i in players)


MixtureLearner = Callable[[Network, Shared[Mixture]], Shared[Hypothesis]]


@message
class Examples:
    sample: Sample


@message
class DrawQuota:
    mixture: Shared[Mixture]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.mixture).quota(me.setting, me.id)))


def learn_mixture(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    """Have each player broadcast its part of a fresh sample, and run ERM on the whole.

    This takes one round, which is charged to the phase `learn`.

    Args:
        net: The center's network.
        mixture: A handle to the players' weights, and to the ε and δ to learn their mixture to.

    Returns:
        A handle to the hypothesis, which every player can compute from the broadcast examples.

    Example:
        >>> from pacwire.center.steps import first_pass, learn_mixture
        >>> def learn_once(net):
        ...     return learn_mixture(net, net.share(first_pass))
        >>> found = pacwire.run("blocks", protocols=learn_once, backend="inprocess")
        >>> found.results[0].cost.examples_sent
        166784
    """
    with net.phase("learn"):
        return net.share(erm, net.broadcast(DrawQuota(mixture), to=net.read(mixture).players))


def erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    """The hypothesis with the fewest mistakes on the posts, weighted if noise rates differ."""
    rates = np.array([setting.noise[player] for player in posts])
    if not setting.hypotheses.exact or (rates == rates[0]).all():
        return unweighted_erm(setting, posts)
    counts = np.array([len(post.sample) for post in posts.values()])
    return setting.hypotheses.fit(_join(posts), _mistake_costs(rates, counts).repeat(counts))


def unweighted_erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    return setting.hypotheses.fit(_join(posts))


def _join(posts: Mapping[int, Examples]) -> Sample:
    return Sample.join(post.sample for post in posts.values())


def _mistake_costs(rates: Weights, counts: Weights) -> Weights:
    """For each player, what one mistake on its examples costs: ln((1 − η)/η)."""
    noisy = rates > 0
    costs = np.zeros(len(rates))
    costs[noisy] = np.log((1 - rates[noisy]) / rates[noisy])
    costs[~noisy] = 1 + costs @ counts  # one mistake on a clean label outweighs all the others
    return costs


def noise_for_sizing(setting: Setting, player: int) -> float:
    """The player's own noise rate if the ERM can take weights, and otherwise the worst rate."""
    return setting.noise[player] if setting.hypotheses.exact else setting.worst_noise


def vote(setting: Setting, *members: Hypothesis) -> Hypothesis:
    return majority_of(members)


def forecast_mixture(setting: Setting, mixture: Mixture) -> Forecast:
    """The cost of learning one mixture. With doubling sizes, the players may send all they have."""
    if setting.options.sizes == "doubling":
        return forecast_sample(setting, math.inf)
    return forecast_sample(setting, sum(mixture.quota(setting, i) for i in mixture.players))


def forecast_sample(setting: Setting, wanted: float) -> Forecast:
    """The cost of drawing and broadcasting this many examples, or as many as the players have."""
    size = min(wanted, setting.supply.total)
    return Forecast(examples_drawn=size, examples_sent=size, examples_held=size)
