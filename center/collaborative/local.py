"""The baseline without collaboration: each player runs ERM on its own examples.

A player draws m(ε, δ/k, η_i) examples or, if it holds a table, uses all its rows for learning.
As printed in Heinecke (2020, section 4.4), it draws m(ε, δ, η_i). That protects each player with
probability 1 − δ, but not all of them at once.

Guarantee, with proved sizes: with probability 1 − δ, every player's error is at most ε.
Cost: exactly those draws, and no message.
"""

from pacwire.center.collaborative.steps.assumptions import PRINTED_NEEDS_A_FORMULA
from pacwire.center.forecast import Forecast
from pacwire.center.printed import AsPrinted, is_printed, report_printed
from pacwire.center.registry import register
from pacwire.protocol import Network, Player, Setting
from pacwire.protocol.options import Sizing

HOW_PRINTED = "each player's sample is sized for δ, and not for δ/k"


class BaselineOptions(Sizing, AsPrinted):
    pass


def learn_alone(me: Player) -> None:
    me.keep(me.setting.hypotheses.fit(me.draw(local_size(me.setting, me.id, me.eta))))


def local_size(setting: Setting, player: int, eta: float) -> int:
    """How many examples a player of a baseline learns from, if its noise rate is `eta`."""
    if is_printed(setting):
        size = setting.sample_size(setting.epsilon, setting.delta, eta)
        return setting.supply.at_most(player, size)
    if setting.rows:
        return setting.rows[player]
    return setting.sample_size(setting.epsilon, setting.delta / setting.k, eta)


def forecast(setting: Setting) -> Forecast:
    sizes = [local_size(setting, player, eta) for player, eta in enumerate(setting.noise)]
    return Forecast(examples_drawn=sum(sizes), examples_held=max(sizes))


@register(
    "local",
    options=BaselineOptions,
    forecast=forecast,
    assumes=[PRINTED_NEEDS_A_FORMULA],
    baseline=True,
)
def local(net: Network) -> None:
    """Each player learns alone, and nothing is sent."""
    if is_printed(net.setting):
        report_printed(net, HOW_PRINTED)
    with net.phase("learn"):
        net.locally(learn_alone)
