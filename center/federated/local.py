"""The baseline that sends nothing: each site fits the reference learner to its own rows."""

from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.protocol import Network, Player, SitesSetting


def learn_alone(me: Player) -> None:
    if len(rows := me.own_rows()):
        me.keep(me.setting.hypotheses.fit(rows))


def forecast(setting: SitesSetting) -> Forecast:
    return Forecast(examples_drawn=setting.total_rows, examples_held=setting.total_rows)


@register("local", forecast=forecast, baseline=True)
def local(net: Network) -> None:
    """Each site learns alone."""
    with net.phase("learn"):
        net.locally(learn_alone)
