"""The baseline with no collaboration: each player runs ERM on m(ε, δ/k, η_i) of its own examples.

Guarantee, with proved sizes: every player's error is at most ε with probability 1 − δ.
Cost: exactly Σ m(ε, δ/k, η_i) draws, and no message.
"""

from pacwire.center.forecast import Forecast
from pacwire.protocol import Network, Player, Setting


def learn_alone(me: Player) -> None:
    me.keep(me.setting.hypotheses.fit(me.draw(local_size(me.setting, me.id, me.eta))))


def local(net: Network) -> None:
    with net.phase("learn"):
        net.locally(learn_alone)


def local_size(setting: Setting, player: int, eta: float) -> int:
    """A baseline has no test to double against, so on a table it takes every learning row."""
    size = setting.sample_size(setting.epsilon, setting.delta / setting.k, eta)
    if not setting.rows:
        return size
    rows = setting.rows[player]
    return rows if setting.options.sizes == "doubling" else min(size, rows)


def forecast(setting: Setting) -> Forecast:
    sizes = [local_size(setting, player, eta) for player, eta in enumerate(setting.noise)]
    return Forecast(examples_drawn=sum(sizes), examples_held=max(sizes))
