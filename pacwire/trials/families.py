"""The kinds of party. Everything else asks a `Family`, and never looks at a setting's type."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pacwire.center.assumptions import Assumption
from pacwire.center.forecast import Forecast
from pacwire.center.registry import Aim, ProtocolSpec, bundled
from pacwire.protocol import (
    CrowdNetwork,
    Network,
    ProtocolOptions,
    RecordedNetwork,
    RecordedSetting,
)
from pacwire.protocol.crowds.label_channel import BYTES_PER_LABEL
from pacwire.protocol.options import Budget
from pacwire.protocol.setting import LearningSetting
from pacwire.results.result import Result
from pacwire.runtime import hosts, outcomes
from pacwire.runtime.trial import TrialAdapter
from pacwire.trials.evaluation.crowds import evaluate_crowd, evaluate_labels, evaluate_pool
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.trials.evaluation.pac import evaluate_collaborators
from pacwire.trials.evaluation.tables import evaluate_sites

COPIES_OF_THE_BOARD = 3  # at the center and two hosts


@dataclass(frozen=True, kw_only=True)
class Family:
    """One kind of party, whose protocols are in these `folders` of `center/`.

    Protocols are compared with the `baseline`, in `unit`. The network
    itself reads `options`. Every protocol of the family makes the assumptions in `assumes`.
    `memory` is what a forecast needs, in bytes, and `method` gives a result's `sizes` and `erm`.
    """

    parties: str
    folders: tuple[str, ...]
    adapter: TrialAdapter
    evaluate: Callable[[FinishedTrial], Result]
    baseline: str
    unit: str
    memory: Callable[[Forecast, Any], float]
    method: Callable[[Any], dict[str, Any]]
    options: type[ProtocolOptions] = ProtocolOptions
    assumes: Sequence[Assumption] = ()
    aim: Aim | None = None  # if it is the same whatever the protocol

    @property
    def protocols(self) -> dict[str, ProtocolSpec]:
        return {n: spec for folder in self.folders for n, spec in self.protocols_in(folder).items()}

    def protocols_in(self, folder: str) -> dict[str, ProtocolSpec]:
        """The folder's protocols that are written for this family's network."""
        specs = bundled(folder).items()
        return {name: spec for name, spec in specs if self.adapter.network in spec.networks}

    @property
    def has_guarantees(self) -> bool:
        return self.aim is None


def _memory_to_learn(forecast: Forecast, setting: LearningSetting) -> float:
    examples = forecast.examples_held * setting.bytes_per_example
    posted = forecast.examples_sent * COPIES_OF_THE_BOARD * setting.example_bits / 8
    return examples + posted + forecast.labels_held * BYTES_PER_LABEL + forecast.other_bytes_held


def _memory_to_aggregate(forecast: Forecast, setting: RecordedSetting) -> float:
    return forecast.labels_held * (BYTES_PER_LABEL + 8 * setting.classes)


def _sizes_and_erm(setting: LearningSetting) -> dict[str, Any]:
    erm = "exact" if setting.hypotheses.exact else "heuristic"
    return {"sizes": setting.options.sizes, "erm": erm}


PROVABLE = Assumption(
    "proved sizes meet exact ERM",
    lambda s: (
        s.options.sizes != "proved" or (s.hypotheses.log_size is not None and s.hypotheses.exact)
    ),
    "Proved sizes need exact ERM over a class of known size, and this learner does not offer "
    "that. Set options.sizes to 'practical' or 'doubling'.",
    required=True,
)
DOUBLING_ENDS = Assumption(
    "doubling sizes meet a table",
    lambda s: s.options.sizes != "doubling" or s.supply.total < math.inf,
    "options.sizes = 'doubling' is for tables. Use 'proved' or 'practical'.",
    required=True,
)
NO_DOUBLING = replace(DOUBLING_ENDS, holds=lambda s: s.options.sizes != "doubling")
SCALABLE = Assumption(
    "a multiplier meets practical sizes",
    lambda s: s.options.sizes == "practical" or s.options.multiplier == 1,
    "options.multiplier scales practical sizes: set options.sizes to that.",
    required=True,
)

_WORKERS = TrialAdapter(
    CrowdNetwork,
    hosts.hosts_of_workers,
    outcomes.classifier_at_center,
    outcomes.classifier_at_center,
)
FAMILIES = {
    "collaborative": Family(
        parties="collaborators",
        folders=("collaborative",),
        adapter=TrialAdapter(
            Network,
            hosts.hosts_of_collaborators,
            outcomes.delivered_to_players,
            outcomes.any_classifiers,
        ),
        evaluate=evaluate_collaborators,
        baseline="local",
        unit="examples_drawn",
        memory=_memory_to_learn,
        method=_sizes_and_erm,
        assumes=(PROVABLE, DOUBLING_ENDS, SCALABLE),
    ),
    "sites": Family(
        parties="a table across sites",
        folders=("federated",),
        adapter=TrialAdapter(
            Network,
            hosts.hosts_of_collaborators,
            outcomes.any_classifiers,
            outcomes.any_classifiers,
        ),
        evaluate=evaluate_sites,
        baseline="send-all",
        unit="link_bits",
        memory=_memory_to_learn,
        method=lambda setting: {"erm": "heuristic"},
        aim="excess",
    ),
    "crowd": Family(
        parties="a crowd",
        folders=("crowd",),
        adapter=_WORKERS,
        evaluate=evaluate_crowd,
        baseline="random-worker",
        unit="labels",
        memory=_memory_to_learn,
        method=_sizes_and_erm,
        options=Budget,
        assumes=(PROVABLE, NO_DOUBLING, SCALABLE),
    ),
    "pool": Family(
        parties="a crowd that labels a table",
        folders=("labelling", "crowd"),
        adapter=_WORKERS,
        evaluate=evaluate_pool,
        baseline="repeated-labels",
        unit="labels",
        memory=_memory_to_learn,
        method=_sizes_and_erm,
        options=Budget,
        assumes=(PROVABLE, NO_DOUBLING, SCALABLE),
        aim="excess",
    ),
    "recorded": Family(
        parties="a recorded crowd",
        folders=("labelling",),
        adapter=TrialAdapter(
            RecordedNetwork,
            hosts.hosts_of_workers,
            outcomes.labels_at_center,
            outcomes.labels_at_center,
        ),
        evaluate=evaluate_labels,
        baseline="all-labels",
        unit="labels",
        memory=_memory_to_aggregate,
        method=lambda setting: {},
        options=Budget,
        aim="labels",
    ),
}
