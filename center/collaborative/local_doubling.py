"""A stronger baseline: each player doubles its own sample until its own test accepts the result.

`local` pays for a worst-case bound, so a protocol that tests its classifiers can beat it without
collaborating at all. This baseline pays only for what each player's distribution needs.

Guarantee: a player's j-th test runs at level δ/(k·j·(j + 1)). So with probability 1 − δ, every
accepted classifier has error at most ε, whatever the learner.
Cost: no message. The draws depend on the distributions.
"""

from pacwire.center.collaborative.steps.cn_test import (
    VALID_TEST,
    PassOptions,
    forecast_tests,
    passes_test,
)
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Sample
from pacwire.learning.sizes import union_bound_size
from pacwire.protocol import Network, Player, Setting


def double_until_accepted(me: Player) -> None:
    setting = me.setting
    max_passes = PassOptions.of(setting).max_passes
    own_delta = setting.delta / setting.k
    # Start with enough examples to rule out a single bad hypothesis.
    sample = me.draw(union_bound_size(0, setting.epsilon, own_delta, me.eta))
    for j in range(1, max_passes + 1):
        h = setting.hypotheses.fit(sample)
        accepted = passes_test(me, h, setting.epsilon, own_delta / (j * (j + 1)))
        me.keep(h, accepted=accepted)
        more = setting.supply.at_most(me.id, 2 * len(sample)) - len(sample)
        if accepted or not more or j == max_passes:
            return
        sample = Sample.join([sample, me.draw(more)])


def _largest_sample(setting: Setting, player: int) -> int:
    """If m(ε, δ/k, η) examples are enough, doubling stops before twice that."""
    if setting.options.sizes == "doubling":
        return int(setting.supply.held(player))
    enough = setting.sample_size(setting.epsilon, setting.delta / setting.k, setting.noise[player])
    return setting.supply.at_most(player, 2 * enough)


def forecast(setting: Setting) -> Forecast:
    sizes = [_largest_sample(setting, player) for player in range(setting.k)]
    tests = forecast_tests(setting, setting.epsilon, setting.delta / (2 * setting.k))
    return Forecast(examples_drawn=sum(sizes) + 2 * tests, examples_held=max(sizes))


@register(
    "local-doubling", options=PassOptions, forecast=forecast, assumes=[VALID_TEST], baseline=True
)
def local_doubling(net: Network) -> None:
    """Each player learns alone, doubling its sample until its own test accepts."""
    with net.phase("learn and test"):
        net.locally(double_until_accepted)
