"""The baseline that pools everything: the players broadcast the examples that `local` would use.

Everybody then runs one ERM on all of them. Players who hold a table send all their rows for
learning, compressed without loss. In the papers' worlds, examples are sent plainly.

Guarantee, with proved sizes: with probability 1 − δ, the one classifier has error at most ε for
every player.
Cost: exactly Σ m(ε, δ/k, η_i) examples drawn and sent or, for a table, its compressed bytes.
"""

from collections.abc import Mapping
from typing import cast

from pacwire.center.collaborative.local import HOW_PRINTED, BaselineOptions, local_size
from pacwire.center.collaborative.steps.assumptions import (
    HONEST,
    ONE_TARGET,
    PRINTED_NEEDS_A_FORMULA,
)
from pacwire.center.collaborative.steps.mixture import Examples, erm, noise_for_sizing
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Vectors
from pacwire.protocol import CodedRows, Network, Player, Setting, Shared, message
from pacwire.protocol.compression.lossless import compress_rows, decompress_rows
from pacwire.randomness import generator


@message
class SendExamples:
    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(_size(me.setting, me.id)))


@message
class CompressedTable:
    rows: CodedRows


@message
class SendTable:
    def answer(self, me: Player) -> CompressedTable:
        setting = me.setting
        rows = me.draw(_size(setting, me.id))
        return CompressedTable(compress_rows(rows, cast(Vectors, setting.space), setting.labels))


def erm_on_tables(setting: Setting, posts: Mapping[int, CompressedTable]) -> Hypothesis:
    tables = {}
    for player, post in posts.items():
        rows = decompress_rows(post.rows, cast(Vectors, setting.space), setting.labels)
        # The codec sorts rows by label, and some learners are harmed by that order.
        tables[player] = Examples(rows[generator(0, "shuffle", player).permutation(len(rows))])
    return erm(setting, tables)


def _size(setting: Setting, player: int) -> int:
    return local_size(setting, player, noise_for_sizing(setting, player))


def forecast(setting: Setting) -> Forecast:
    total = sum(_size(setting, player) for player in range(setting.k))
    return Forecast(examples_drawn=total, examples_sent=total, examples_held=total)


@register(
    "send-all",
    options=BaselineOptions,
    forecast=forecast,
    assumes=[HONEST, ONE_TARGET, PRINTED_NEEDS_A_FORMULA],
)
def send_all(net: Network) -> Shared[Hypothesis]:
    """Pool every player's examples, and learn one classifier from them."""
    if is_printed(net.setting):
        report_printed(net, HOW_PRINTED)
    with net.phase("learn"):
        if net.setting.rows:
            return net.share(erm_on_tables, net.broadcast(SendTable()))
        return net.share(erm, net.broadcast(SendExamples()))
