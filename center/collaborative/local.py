"""The baseline with no collaboration: each player runs ERM on m(ε, δ/k, η_i) of its own examples.

Guarantee, with proved sizes: every player's error is at most ε with probability 1 − δ.
Cost: exactly Σ m(ε, δ/k, η_i) draws, and no message.
"""

import math

from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.protocol import Network, Player, Setting
from pacwire.protocol.options import Sizing


def learn_alone(me: Player) -> None:
    me.keep(me.setting.hypotheses.fit(me.draw(local_size(me.setting, me.id, me.eta))))


def local_size(setting: Setting, player: int, eta: float) -> int:
    """A baseline has no test to double against, so with doubling sizes it takes all there is."""
    size = setting.sample_size(setting.epsilon, setting.delta / setting.k, eta)
    return setting.supply.at_most(player, math.inf if setting.options.sizes == "doubling" else size)


def forecast(setting: Setting) -> Forecast:
    sizes = [local_size(setting, player, eta) for player, eta in enumerate(setting.noise)]
    return Forecast(examples_drawn=sum(sizes), examples_held=max(sizes))


@register("local", options=Sizing, forecast=forecast, baseline=True)
def local(net: Network) -> None:
    """Each player learns alone, at the bound."""
    with net.phase("learn"):
        net.locally(learn_alone)
