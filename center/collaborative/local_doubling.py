"""The fair baseline: each player doubles its own sample until its own test accepts.

`local` pays for a worst-case bound, which a protocol that tests can beat without collaborating at
all. This pays only for what its distribution needs. The j-th test runs at δ/(k·j·(j+1)), so all
accepted classifiers have error at most ε with probability 1 − δ, whatever the learner.
Cost: no message; the draws depend on the distribution.
"""

from pacwire.center.collaborative.local import local_size
from pacwire.center.collaborative.steps.testing import SOUND_TEST, Retrying, forecast_tests, passes
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Sample
from pacwire.learning.sizes import union_bound_size
from pacwire.protocol import Network, Player, Setting


def double_until_accepted(me: Player) -> None:
    setting = me.setting
    most_passes = Retrying.of(setting).max_passes
    own_delta = setting.delta / setting.k
    # Start with what a class of one rival would need.
    sample = me.draw(union_bound_size(0, setting.epsilon, own_delta, me.eta))
    for j in range(1, most_passes + 1):
        h = setting.hypotheses.fit(sample)
        accepted = passes(me, h, setting.epsilon, own_delta / (j * (j + 1)))
        me.keep(h, accepted=accepted)
        more = setting.supply.at_most(me.id, 2 * len(sample)) - len(sample)
        if accepted or not more or j == most_passes:
            return
        sample = Sample.join([sample, me.draw(more)])


def forecast(setting: Setting) -> Forecast:
    """Doubling stops before twice the size that `local` takes, if that size is enough."""
    sizes = [
        setting.supply.at_most(player, 2 * local_size(setting, player, eta))
        for player, eta in enumerate(setting.noise)
    ]
    tests = forecast_tests(setting, setting.epsilon, setting.delta / (2 * setting.k))
    return Forecast(examples_drawn=sum(sizes) + 2 * tests, examples_held=max(sizes))


@register(
    "local-doubling", options=Retrying, forecast=forecast, assumes=[SOUND_TEST], baseline=True
)
def local_doubling(net: Network) -> None:
    """Each doubles its sample until its own test accepts."""
    with net.phase("learn and test"):
        net.locally(double_until_accepted)
