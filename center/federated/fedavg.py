"""Federated averaging (McMahan et al. 2017), of a network with one hidden layer. No row moves.

In each round every site trains the model on its own rows and sends the change. The center posts
their mean, weighted by the sites' sizes. The result is a running mean of the models.
Cost: a round is one update from each site and one from the center, for a fixed number of rounds.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from pacwire.center.federated.steps.neural import (
    Floats,
    Inputs,
    Neural,
    Shape,
    Trainer,
    agree_on_inputs,
)
from pacwire.center.federated.steps.roster import Roster, introduce
from pacwire.center.federated.steps.updates import Carry, Exact, FourBits, Sparse, Update
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import (
    Network,
    Player,
    ProtocolOptions,
    Setting,
    Shared,
    SitesSetting,
    message,
)
from pacwire.protocol.options import Count, PositiveCount

ROUNDS = 60
MANY_CLASSES = 10
IN_FLIGHT = 30  # copies of the weights on their way to the center


class Averaging(ProtocolOptions):
    update: Literal["sparse", "4-bit", "float32"] = Field(
        default="sparse", description="how a change to the weights is sent"
    )
    rounds: PositiveCount | None = Field(default=None, description=f"of averaging; else {ROUNDS}")
    hidden: Count | None = Field(default=None, description="units; else 16, or 64 past 10 classes")
    epochs: PositiveCount = Field(default=4, description="passes over a site's rows in a round")
    rate: float = Field(default=0.3, gt=0, description="the step size of gradient descent")


@dataclass(frozen=True, eq=False)
class Plan:
    """What every site has read from the board before the first round."""

    roster: Roster
    inputs: Inputs
    shape: Shape
    options: Averaging


@message
class Train:
    plan: Shared[Plan]
    weights: Shared[Floats]

    def change(self, me: Player, kind: type[Update]) -> Update:
        plan = me.read(self.plan)
        if "trainer" not in me.memory:
            me.memory.update(trainer=Trainer(me, plan.inputs, plan.roster), carry=Carry())
        trainer: Trainer = me.memory["trainer"]
        carry: Carry = me.memory["carry"]
        weights = me.read(self.weights)
        change = trainer.trained(plan.shape, weights, plan.options.epochs, plan.options.rate)
        change -= weights
        return carry.rounded(kind, change)


# A request has one class of reply, so there is a request for each kind of update.
@message
class TrainExact(Train):
    def answer(self, me: Player) -> Exact:
        return self.change(me, Exact)


@message
class TrainFourBits(Train):
    def answer(self, me: Player) -> FourBits:
        return self.change(me, FourBits)


@message
class TrainSparse(Train):
    def answer(self, me: Player) -> Sparse:
        return self.change(me, Sparse)


VARIANTS: dict[str, tuple[Any, Any]] = {
    "float32": (TrainExact, Exact),
    "4-bit": (TrainFourBits, FourBits),
    "sparse": (TrainSparse, Sparse),
}


def shape_of(setting: Setting) -> Shape:
    hidden = Averaging.of(setting).hidden
    usual = 64 if setting.classes > MANY_CLASSES else 16
    return Shape.of(setting, usual if hidden is None else hidden)


def plan_of(setting: Setting, roster: Roster, inputs: Inputs) -> Plan:
    return Plan(roster, inputs, shape_of(setting), Averaging.of(setting))


def first_weights(setting: Setting) -> Floats:
    return shape_of(setting).start()


def moved(setting: Setting, weights: Floats, update: Any) -> Floats:
    changed: Floats = weights + update.values(len(weights))
    return changed


class MeanChange:
    """Weighted by the sites' sizes, and summed as the updates arrive."""

    def __init__(self, plan: Plan) -> None:
        self._sizes = plan.roster.sizes
        self._sum = np.zeros(plan.shape.size, np.float32)
        self._rows = 0

    def add(self, site: int, update: Any) -> None:
        self._sum += update.values(len(self._sum)) * np.float32(self._sizes[site])
        self._rows += self._sizes[site]

    def value(self) -> Floats:
        return self._sum / np.float32(max(self._rows, 1))


def forecast(setting: SitesSetting) -> Forecast:
    """The board and the checkpoints keep every round's weights, and a site its rounding error."""
    rounds = Averaging.of(setting).rounds or ROUNDS
    shape = shape_of(setting)
    carries = 0 if Averaging.of(setting).update == "float32" else setting.k
    copies = 7 * rounds + carries + IN_FLIGHT
    floats = shape.size * copies + setting.total_rows * shape.widths[0]
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=4 * floats, partial=True)


@register("fedavg", options=Averaging, forecast=forecast)
def fedavg(net: Network) -> Hypothesis:
    """Average the changes that the sites make to a small network."""
    roster = introduce(net)
    shared_plan = net.share(plan_of, roster, agree_on_inputs(net, roster))
    plan = net.read(shared_plan)
    train, kind = VARIANTS[plan.options.update]
    weights = net.share(first_weights)
    running_mean = net.read(weights)
    carry = Carry()
    with net.phase("average"):
        for t in range(1, (plan.options.rounds or ROUNDS) + 1):
            change = MeanChange(plan)
            net.gather(train(shared_plan, weights), change.add, to=plan.roster.sites)
            mean = carry.rounded(kind, change.value())
            weights = net.share(moved, weights, net.post(mean))
            running_mean = running_mean + 6 / (t + 5) * (net.read(weights) - running_mean)
            model = Neural(plan.inputs, plan.shape, running_mean)
            net.checkpoint(model)
    return model
