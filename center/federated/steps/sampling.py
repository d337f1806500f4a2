"""The loop of `uniform-sample` and `coded-sample`: ask for more random rows until they suffice.

Rows are drawn from *strata*. If the metric favours rare classes, each class is a stratum, and
the strata are sampled equally until one runs out. Otherwise a site's rows are a single stratum.
"""

from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.allocation import split_equally, split_in_proportion
from pacwire.center.federated.steps.budget import BitBudget
from pacwire.center.federated.steps.center_learner import CenterLearner
from pacwire.center.federated.steps.exclusion import note_excluded
from pacwire.center.federated.steps.handshake import LabelCounts, setting_of, total_rows
from pacwire.center.federated.steps.retries import ask_until_answered, by_site
from pacwire.center.forecast import Forecast
from pacwire.learning import Sample
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.blend import Blend, favours_rare_classes
from pacwire.learning.sample import Indices
from pacwire.protocol import CodedRows, Network, Player, SitesSetting, UpTo, message
from pacwire.protocol.collaborative.messages import Request

FIRST_SAMPLE = 1000  # rows
GROWTH = 1.5  # of the sample, in each round
StratumCounts = Annotated[NDArray[np.int64], UpTo(total_rows)]


@message
class RowBatch:
    rows: CodedRows


class RowReceiver(Protocol):
    """The center's half of a way to send rows. `wanted` counts the rows of each stratum."""

    @property
    def quantizer(self) -> Quantizer: ...

    def request(self, wanted: Indices) -> Request[RowBatch]: ...

    def decode(self, site: int, rows: CodedRows, wanted: Indices) -> Sample: ...


def draw_rows(me: Player, wanted: Indices) -> Sample:
    """At a site: so many rows of each stratum that it has not sent yet, in a random order."""
    rows = me.own_rows()
    if "unsent" not in me.memory:
        order = me.rng.permutation(len(rows))
        by_class = favours_rare_classes(me.setting.metric)
        strata = [order[rows.labels[order] == c] for c in range(me.setting.classes)]
        me.memory["unsent"] = strata if by_class else [order]
    unsent = list(zip(me.memory["unsent"], wanted, strict=True))
    me.memory["unsent"] = [stratum[count:] for stratum, count in unsent]
    return rows[me.rng.permutation(np.concatenate([stratum[:count] for stratum, count in unsent]))]


def learn_from_sample(net: Network, counts: LabelCounts, receiver: RowReceiver) -> Blend:
    setting = setting_of(net)
    learner = CenterLearner(setting, counts, receiver.quantizer, net.rng)
    strata = counts.counts if favours_rare_classes(setting.metric) else counts.sizes[:, None]
    sent = np.zeros_like(strata)
    unreachable = np.zeros(setting.k, np.bool_)
    request_bits = strata.size * setting.total_rows.bit_length()
    budget = BitBudget(net, links=1, overhead=request_bits)
    rounds = 0
    while True:
        is_active = ~(learner.excluded | unreachable)
        new_rows = max(round((GROWTH - 1) * sent.sum()), FIRST_SAMPLE - sent.sum())
        wanted = np.zeros_like(sent)
        new_rows = budget.limit(min(new_rows, (strata - sent)[is_active].sum()))
        wanted[is_active] = plan_batch(new_rows, strata[is_active], sent[is_active])
        asked = np.flatnonzero(wanted.any(axis=1)).tolist()
        with net.phase("rows"):
            requests = {site: receiver.request(wanted[site]) for site in asked}
            replies = by_site(ask_until_answered(net, requests))
        unreachable[[site for site in asked if site not in replies]] = True
        sent[~unreachable] += wanted[~unreachable]
        budget.record(reply.rows for reply in replies.values())

        learner.add({i: receiver.decode(i, reply.rows, wanted[i]) for i, reply in replies.items()})
        model = learner.fit()
        rounds += 1
        net.checkpoint(model)
        excluded = np.flatnonzero(learner.excluded)
        net.report(passes=rounds, learners=list(learner.weights), distrusted=excluded)
        has_rows_left = (strata - sent)[~(learner.excluded | unreachable)].any()
        if not has_rows_left or learner.has_enough_rows():
            note_excluded(net, learner.excluded)
            return model


def plan_batch(count: int, strata: Indices, sent: Indices) -> Indices:
    """How many of `count` new rows each site sends from each stratum.

    Both tables have a row for each site and a column for each stratum. Within a stratum, every
    site ends up having sent about the same share of its rows.
    """
    wanted = np.zeros_like(sent)
    for s, new in enumerate(split_equally(count, (strata - sent).sum(axis=0))):
        share = (sent[:, s].sum() + new) / max(strata[:, s].sum(), 1)
        shortfall = np.maximum(share * strata[:, s] - sent[:, s], 0)
        wanted[:, s] = split_in_proportion(new, shortfall)
    capped: Indices = np.minimum(wanted, strata - sent)
    return capped


def forecast(setting: SitesSetting) -> Forecast:
    """Only what a protocol holds can be forecast. What it sends depends on the rows."""
    rows = setting.total_rows
    return Forecast(examples_drawn=rows, examples_held=rows, partial=True)
