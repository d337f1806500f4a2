"""The baseline that pools everything: `local`'s examples are broadcast, for one ERM on the union.

Guarantee, with proved sizes: one classifier has error at most ε for every player, with probability
1 − δ. Cost: Σ m(ε, δ/k, η_i) examples drawn, and all of them sent.
"""

from pacwire.center.collaborative.local import local_size
from pacwire.center.collaborative.steps.mixture import (
    HONEST,
    ONE_TARGET,
    Examples,
    erm,
    sizing_noise,
)
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, message
from pacwire.protocol.options import Sizing


@message
class SendExamples:
    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(_size(me.setting, me.id)))


def _size(setting: Setting, player: int) -> int:
    return local_size(setting, player, sizing_noise(setting, player))


def forecast(setting: Setting) -> Forecast:
    total = sum(_size(setting, player) for player in range(setting.k))
    return Forecast(examples_drawn=total, examples_sent=total, examples_held=total)


@register("send-all", options=Sizing, forecast=forecast, assumes=[HONEST, ONE_TARGET])
def send_all(net: Network) -> Shared[Hypothesis]:
    """Pool every example, learn once."""
    with net.phase("learn"):
        return net.share(erm, net.broadcast(SendExamples()))
