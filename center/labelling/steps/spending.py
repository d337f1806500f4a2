"""How a protocol ends when its budget, or its workers' limits, run out."""

from typing import cast

from pacwire.learning import Hypothesis
from pacwire.protocol import CrowdNetwork, Halt, PoolSetting


def pool_of(net: CrowdNetwork) -> PoolSetting:
    return cast(PoolSetting, net.setting)


def out_of_labels(model: Hypothesis | None) -> Halt:
    return Halt("budget-spent", "It stopped at its budget, with the model it had then.", model)


def out_of_workers(model: Hypothesis | None) -> Halt:
    return Halt("budget-spent", "Every worker who could help reached options.task_limit.", model)
