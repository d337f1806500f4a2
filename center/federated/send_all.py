"""The baseline that pools everything: each site compresses its rows without loss and sends them.

The center fits the reference learner to them, so its model is the one that the others aim at.
Cost: the names of the columns to each site, and each site's compressed bytes, in one round.
"""

from pacwire.center.federated.steps.handshake import Schema, post_schema, setting_of
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.center.federated.steps.sampling import RowBatch
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Network, Player, Shared, SitesSetting, message
from pacwire.protocol.compression.lossless import compress_rows, decompress_rows


@message
class SendAllRows:
    schema: Shared[Schema]

    def answer(self, me: Player) -> RowBatch:
        me.read(self.schema)
        setting = setting_of(me)
        return RowBatch(compress_rows(me.own_rows(), setting.space, setting.labels))


def forecast(setting: SitesSetting) -> Forecast:
    """How well the rows compress is not known beforehand."""
    rows = setting.total_rows
    return Forecast(examples_drawn=rows, examples_sent=rows, examples_held=rows, partial=True)


@register("send-all", forecast=forecast)
def send_all(net: Network) -> Hypothesis:
    """Compress and send every row, and learn once."""
    setting = setting_of(net)
    with net.phase("introduce"):
        schema = post_schema(net)
    with net.phase("rows"):
        replies = by_site(broadcast_until_answered(net, SendAllRows(schema), net.players))
    parts = [decompress_rows(each.rows, setting.space, setting.labels) for each in replies.values()]
    return setting.hypotheses.fit(Sample.join(parts))
