"""The fair baseline: each player doubles its own sample until its own test accepts.

`local` pays for a worst-case bound, which a protocol that tests can beat without collaborating at
all. This pays only for what its distribution needs. The j-th test runs at δ/(k·j·(j+1)), so all
accepted classifiers have error at most ε with probability 1 − δ, whatever the learner.
Cost: no message; the draws depend on the distribution.
"""

from pacwire.center.collaborative import local
from pacwire.center.collaborative.testing import forecast_tests, passes
from pacwire.center.forecast import Forecast
from pacwire.learning import Sample
from pacwire.learning.sizes import union_bound_size
from pacwire.protocol import Network, Player, Setting


def double_until_accepted(me: Player) -> None:
    setting = me.setting
    epsilon, delta = setting.epsilon, setting.delta / setting.k
    # Start with what a class of one rival would need.
    sample = me.draw(union_bound_size(0, epsilon, delta, me.eta))
    for j in range(1, setting.options.max_passes + 1):
        h = setting.hypotheses.fit(sample)
        accepted = passes(me, h, epsilon, delta / (j * (j + 1)))
        me.keep(h, accepted=accepted)
        more = min(len(sample), setting.rows[me.id] - len(sample)) if setting.rows else len(sample)
        if accepted or not more or j == setting.options.max_passes:
            return
        sample = Sample.join([sample, me.draw(more)])


def local_doubling(net: Network) -> None:
    with net.phase("learn and test"):
        net.locally(double_until_accepted)


def forecast(setting: Setting) -> Forecast:
    """Doubling stops before twice the size that `local` takes, if that size is enough."""
    alone = local.forecast(setting)
    overshoot = 1 if setting.rows else 2
    tests = forecast_tests(setting, setting.epsilon, setting.delta / (2 * setting.k))
    return Forecast(
        examples_drawn=overshoot * alone.examples_drawn + 2 * tests,
        examples_held=overshoot * alone.examples_held,
    )
