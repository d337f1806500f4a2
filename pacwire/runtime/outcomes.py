"""What a protocol may return, in each family, and who then holds which classifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning import Hypothesis
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices
from pacwire.players.collaborator import FinalModel, as_classifier
from pacwire.protocol import CENTER, Network, RecordedNetwork, Shared
from pacwire.protocol.collaborative.network import as_players_compute, deliver_handles


@dataclass(frozen=True, eq=False)
class TaskLabels:
    """A recorded crowd's outcome: a class for each task, or `NO_LABEL`."""

    labels: Indices

    def predict(self, tasks: Indices) -> Any:
        return self.labels[tasks]


def delivered_to_players(net: Network, returned: Any) -> dict[int, FinalModel]:
    """Every player must end with its classifier, so the posts behind it are relayed and charged."""
    deliver_handles(net, handles := _handles_by_player(net, returned))
    return _computed(net, handles)


def any_classifiers(net: Network, returned: Any) -> dict[int, FinalModel]:
    """Where a classifier need not reach the players, the center's own will do."""
    if hasattr(returned, "predict"):
        return dict.fromkeys(net.players, FinalModel(returned, accepted=True))
    return _computed(net, _handles_by_player(net, returned))


def _handles_by_player(net: Network, returned: Any) -> Mapping[int, Shared[Hypothesis]]:
    if isinstance(returned, Shared):
        returned = dict.fromkeys(net.players, returned)
    handles: Mapping[int, Shared[Hypothesis]] = {} if returned is None else returned
    if not isinstance(handles, Mapping) or not all(
        player in net.players and isinstance(handle, Shared) for player, handle in handles.items()
    ):
        raise ProtocolError(
            "a protocol returns a handle from share, a dict of handles by player, or None if the "
            "players keep their own. Any other classifier would reach them uncharged."
        )
    return handles


def _computed(net: Network, handles: Mapping[int, Shared[Hypothesis]]) -> dict[int, FinalModel]:
    values = as_players_compute(net, handles)
    return {int(i): FinalModel(as_classifier(h), accepted=True) for i, h in values.items()}


def classifier_at_center(net: object, returned: Any) -> dict[int, FinalModel]:
    return {} if returned is None else {CENTER: FinalModel(as_classifier(returned), accepted=True)}


def labels_at_center(net: RecordedNetwork, returned: Any) -> dict[int, FinalModel]:
    labels = np.asarray(returned)
    allowed = np.arange(NO_LABEL, net.setting.classes)
    if labels.shape != (net.setting.tasks,) or not np.isin(labels, allowed).all():
        raise ProtocolError("the protocol must return a class number, or -1, for each task")
    return {CENTER: FinalModel(TaskLabels(labels.astype(np.int64)), accepted=True)}
