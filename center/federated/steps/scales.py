"""Agreeing on how to standardise each numeric column, for the protocols that average networks."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.columns import assign_columns
from pacwire.center.federated.steps.handshake import LabelCounts, setting_of
from pacwire.center.federated.steps.retries import ask_until_answered, by_site
from pacwire.learning.models.preprocessing import Preprocessor, measure_scale, needs_scale
from pacwire.protocol import Network, Player, Shared, message


@message
class Scales:
    """`columns` is a mask over all the columns. The other arrays cover those it selects."""

    discloses: ClassVar[str] = "sums"
    columns: NDArray[np.bool_]
    is_logarithmic: NDArray[np.bool_]
    means: NDArray[np.float32]
    deviations: NDArray[np.float32]


@message
class MeasureScales:
    columns: NDArray[np.bool_]

    def answer(self, me: Player) -> Scales:
        scales = [measure_scale(values) for values in me.own_rows().points[:, self.columns].T]
        return Scales(self.columns, *map(np.array, zip(*scales, strict=True)))


def agree_on_scales(net: Network, counts: LabelCounts) -> Shared[Preprocessor]:
    columns = np.array([needs_scale(column) for column in setting_of(net).space.columns])
    if not columns.any():
        return net.share(merge_scales)
    with net.phase("scales"):
        assigned = assign_columns(net, counts, columns)
        rounds = ask_until_answered(net, {i: MeasureScales(own) for i, own in assigned.items()})
    return net.share(merge_scales, *rounds)


def merge_scales(setting: Any, *rounds: Mapping[int, Scales]) -> Preprocessor:
    count = len(setting.space.columns)
    is_logarithmic = np.zeros(count, np.bool_)
    means, deviations = np.zeros(count, np.float32), np.ones(count, np.float32)
    for scales in by_site(rounds).values():
        is_logarithmic[scales.columns] = scales.is_logarithmic
        means[scales.columns] = scales.means
        deviations[scales.columns] = scales.deviations
    return Preprocessor(setting.space, is_logarithmic, means, deviations)
