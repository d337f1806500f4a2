"""The loop of the protocols that post rows: post a batch, fit, report mistakes, and go again.

After Daumé, Phillips, Saha and Venkatasubramanian (2012). They differ in a `Schedule`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.holding import Holding, check_rows
from pacwire.center.federated.steps.levels import agree_on_levels
from pacwire.center.federated.steps.posted import (
    LEARNERS,
    CodedBatch,
    Model,
    PlainBatch,
    Posted,
    nothing_posted,
    with_coded,
    with_plain,
)
from pacwire.center.federated.steps.purse import Purse
from pacwire.center.federated.steps.roster import all_rows, introduce
from pacwire.center.federated.steps.standing import (
    FINAL_CHOICE,
    Standing,
    first_standing,
    judged,
    model_of,
)
from pacwire.center.federated.steps.trust import ByClass, after_hearing, most_checked, suspects
from pacwire.center.forecast import Forecast
from pacwire.learning import Sample
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import Network, Player, Rounded, Setting, Shared, SitesSetting, UpTo, message

NEARNESS = 0.15  # the score at which a row counts 1/e towards its site's need
SMALLEST_BATCH = 30
MOST_PASSES = 200


class Schedule(NamedTuple):
    """A batch is `growth` times the board. `uniform_share(standing)` of it is drawn at random.

    It stops after `patience` idle passes, or with a share `most_rows` posted. Once its coded rows
    have cost a share `thrift` of all the plain ones, one idle pass is enough.
    """

    coded: bool
    first: int
    growth: float
    patience: int
    most_rows: float = 1.0
    thrift: float = math.inf
    uniform_share: Callable[[Standing], float] | None = None


@dataclass(frozen=True, eq=False)
class State:
    """`needs` says how many rows each site has near the model's boundary."""

    posted: Posted
    standing: Standing
    needs: Weights
    coded_bits: int = 0

    @cached_property
    def left(self) -> Indices:
        sizes = self.posted.roster.sizes
        sent = np.bincount(self.posted.senders, minlength=len(sizes))
        left: Indices = (sizes - check_rows(sizes) - sent) * self.standing.trusted
        return left


@message
class Order:
    """So many rows at random, and so many nearest the boundary, over all the sites."""

    uniform: Annotated[int, UpTo(all_rows)]
    nearest: Annotated[int, UpTo(all_rows)]

    def rows_of(self, me: Player, state: State) -> Sample:
        own = Holding.of(me, state.posted)
        batch = own.take(np.arange(min(_part(self.uniform, state.left, me.id), len(own.unposted))))
        if nearest := _part(self.nearest, state.needs * (state.left > 0), me.id):
            chances = own.chances(state.posted, state.standing.leader, state.standing.trusted)
            batch = Sample.join(
                [batch, own.take(own.scores(chances).argsort(kind="stable")[:nearest])]
            )
        return batch


def _part(count: int, weights: NDArray[Any], site: int) -> int:
    """A site's part of a count, in proportion to its weight. The parts sum to the count."""
    ends = np.rint(np.append(0, weights.cumsum()) * count / (weights.sum() or 1))
    return int(ends[site + 1] - ends[site])


@message
class SendPlain:
    state: Shared[State]
    order: Order

    def answer(self, me: Player) -> PlainBatch:
        return PlainBatch(self.order.rows_of(me, me.read(self.state)))


@message
class SendCoded:
    state: Shared[State]
    order: Order

    def answer(self, me: Player) -> CodedBatch:
        state = me.read(self.state)
        return state.posted.coded(me.id, self.order.rows_of(me, state))


@message
class Report:
    mistakes: tuple[Annotated[int, UpTo(most_checked)], ...]
    need: tuple[Annotated[float, Rounded(7)], ...]


@message
class Survey:
    state: Shared[State]
    with_need: bool

    def answer(self, me: Player) -> Report:
        posted = me.read(self.state).posted
        standing = me.read(self.state).standing
        own = Holding.of(me, posted)
        chances = {c: own.chances(posted, c, standing.trusted) for c in standing.candidates}
        mistakes = tuple(map(own.mistakes, chances.values()))
        if not self.with_need:
            return Report(mistakes, ())
        need = np.exp(-own.scores(chances[standing.leader]) / NEARNESS).sum()
        return Report(mistakes, (need / all_rows(me.setting),))


@message
class Hearing:
    state: Shared[State]

    def answer(self, me: Player) -> ByClass:
        state = me.read(self.state)
        own = Holding.of(me, state.posted)
        chances = own.chances(state.posted, state.standing.leader, state.standing.trusted)
        labels = own.rows.labels[own.check]
        agreed = labels[chances[own.check].argmax(axis=1) == labels]
        return ByClass(
            *(np.bincount(each, minlength=me.setting.classes) for each in (labels, agreed))
        )


def post_in_passes(net: Network, schedule: Schedule) -> Shared[Model]:
    roster = introduce(net)
    levels = [agree_on_levels(net, roster)] if schedule.coded else []
    state = net.share(first_state, net.share(nothing_posted, roster, *levels))
    send, receive = (SendCoded, after_coded) if schedule.coded else (SendPlain, after_plain)
    sites = net.read(roster).sites
    purse = Purse(net)
    uniform_rows = 0
    for passes in range(1, MOST_PASSES + 1):
        order = _order(net.read(state), schedule, purse)
        uniform_rows += order.uniform
        with net.phase("rows"), purse.spending_on(order.uniform + order.nearest):
            batches = net.broadcast(send(state, order), to=np.flatnonzero(net.read(state).left))
        state = net.share(receive, state, batches)
        with net.phase("check"), purse.spending_on(0):
            reports = net.broadcast(Survey(state, bool(schedule.uniform_share)), to=sites)
        state = net.share(after_reports, state, reports)
        state = _hear_suspects(net, state)
        model = net.share(chosen_model, state)
        net.checkpoint(model)
        net.report(passes=passes, uniform_rows=uniform_rows, **_facts(net.read(state)))
        if _is_done(net.setting, net.read(state), schedule):
            break
    if distrusted := _facts(net.read(state))["distrusted"]:
        net.note(
            f"Left out the rows of site number {distrusted}: their labels contradict the rest."
        )
    return model


def _hear_suspects(net: Network, handle: Shared[State]) -> Shared[State]:
    state = net.read(handle)
    if state.standing.trusted.all() and not suspects(state.standing, state.posted).any():
        return handle
    with net.phase("hearing"):
        heard = net.broadcast(Hearing(handle), to=state.posted.roster.sites)
    return net.share(after_heard, handle, heard)


def _order(state: State, schedule: Schedule, purse: Purse) -> Order:
    posted = len(state.posted.rows)
    wanted = round(schedule.growth * posted) if posted else schedule.first
    size = min(max(wanted, SMALLEST_BATCH), purse.rows_affordable(), int(state.left.sum()))
    share = schedule.uniform_share(state.standing) if schedule.uniform_share and posted else 1
    return Order(round(share * size), size - round(share * size))


def _is_done(setting: Setting, state: State, schedule: Schedule) -> bool:
    posted = len(state.posted.rows)
    rows = state.posted.roster.sizes.sum()
    idle = state.standing.idle_passes()
    if idle and state.coded_bits > schedule.thrift * setting.single_size:
        return True
    if idle >= schedule.patience and posted >= min(FINAL_CHOICE, rows / 4):
        return True
    return posted >= max(schedule.most_rows * rows, FINAL_CHOICE) or not state.left.any()


def _facts(state: State) -> dict[str, Any]:
    return {
        "learners": [LEARNERS[i].__name__.replace("_", " ") for i in state.standing.leader],
        "distrusted": np.flatnonzero(~state.standing.trusted).tolist(),
    }


def first_state(setting: Setting, posted: Posted) -> State:
    return State(posted, first_standing(setting, posted), np.zeros(setting.k))


def after_plain(setting: Setting, state: State, batches: Mapping[int, PlainBatch]) -> State:
    return replace(state, posted=with_plain(setting, state.posted, batches))


def after_coded(setting: Setting, state: State, batches: Mapping[int, CodedBatch]) -> State:
    bits = state.coded_bits + sum(8 * len(batch.rows.code) for batch in batches.values())
    return replace(state, posted=with_coded(setting, state.posted, batches), coded_bits=bits)


def after_reports(setting: Setting, state: State, reports: Mapping[int, Report]) -> State:
    mistakes = {site: report.mistakes for site, report in reports.items()}
    needs = state.needs.copy()
    for site, report in reports.items():
        needs[site] = sum(report.need)
    return replace(state, standing=judged(state.standing, state.posted, mistakes), needs=needs)


def after_heard(setting: Setting, state: State, heard: Mapping[int, ByClass]) -> State:
    return replace(state, standing=after_hearing(state.standing, state.posted, heard))


def chosen_model(setting: Setting, state: State) -> Model:
    return model_of(setting, state.posted, state.standing)


def forecast(setting: SitesSetting) -> Forecast:
    """Only what it holds: what it sends depends on the rows."""
    return Forecast(
        examples_drawn=setting.total_rows, examples_held=setting.total_rows, partial=True
    )
