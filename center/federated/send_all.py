"""The baseline that pools everything. Its model is the pooled one that the others aim at.

Cost: every row at its full width, after the names and class counts.
"""

from collections.abc import Mapping

from pacwire.center.federated.steps.roster import (
    bits_to_introduce,
    by_site,
    from_everybody,
    introduce,
)
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Setting, Shared, SitesSetting, message


@message
class Everything:
    rows: Sample


@message
class SendEverything:
    def answer(self, me: Player) -> Everything:
        return Everything(me.own_rows())


def pooled(setting: Setting, *rounds: Mapping[int, Everything]) -> Hypothesis:
    return setting.hypotheses.fit(Sample.join(post.rows for post in by_site(rounds).values()))


def forecast(setting: SitesSetting) -> Forecast:
    rows = setting.total_rows
    return Forecast(
        examples_drawn=rows,
        examples_sent=rows,
        other_bits=bits_to_introduce(setting),
        total_bits=bits_to_introduce(setting) + rows * setting.example_bits,
        examples_held=rows,
    )


@register("send-all", forecast=forecast)
def send_all(net: Network) -> Shared[Hypothesis]:
    """Pool every row, learn once."""
    sites = net.read(introduce(net)).sites
    with net.phase("rows"):
        return net.share(pooled, *from_everybody(net, SendEverything(), sites))
