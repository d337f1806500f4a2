"""Federated averaging (McMahan et al. 2017), of a network with one hidden layer.

In each round, every site trains the model on its own rows and sends the change in its weights. The
center posts the mean of the changes, weighted by the sites' sizes. The result is a running mean of
the models. No row leaves a site.

Cost: in each round, one update from each site and one back to it, for a fixed number of rounds.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from pacwire.center.federated.steps.handshake import (
    ClassCounts,
    handshake,
    post_class_totals,
    setting_of,
)
from pacwire.center.federated.steps.scales import agree_on_scales, make_trainer
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.models.mlp import MLP, Architecture, SGDTrainer
from pacwire.learning.models.preprocessing import Floats, Preprocessor
from pacwire.learning.sample import Indices
from pacwire.protocol import Halt, Network, Player, ProtocolOptions, Shared, SitesSetting, message
from pacwire.protocol.compression.updates import (
    ErrorFeedback,
    Float32Update,
    FourBitUpdate,
    SparseUpdate,
    Update,
)
from pacwire.protocol.options import Count, PositiveCount

ROUNDS = 60
EPOCHS = 4
MOST_EXAMPLES = 16_000  # that a site trains on in a round, unless `epochs` is set
HIDDEN_UNITS, HIDDEN_UNITS_FOR_MANY_CLASSES = 16, 64
MANY_CLASSES = 10
RECENCY = 5  # the running mean weights the model of round t roughly as t to this power
# For the forecast of memory, in copies of the weights:
COPIES_KEPT_EACH_ROUND = 7  # on the boards and in the checkpoints
COPIES_IN_FLIGHT = 30  # on their way to the center


class FedAvgOptions(ProtocolOptions):
    update: Literal["sparse", "4-bit", "float32"] = Field(
        default="sparse", description="how a change to the weights is sent"
    )
    rounds: PositiveCount | None = Field(
        default=None, description=f"rounds of averaging; by default {ROUNDS}"
    )
    hidden: Count | None = Field(
        default=None, description="hidden units; by default 16, or 64 for more than 10 classes"
    )
    epochs: PositiveCount | None = Field(
        default=None,
        description="passes over a site's rows in a round; by default 4, up to 16,000 rows in all",
    )
    rate: float = Field(default=0.3, gt=0, description="the step size of gradient descent")


@message
class Train:
    preprocessor: Shared[Preprocessor]
    totals: Shared[ClassCounts]
    weights: Shared[Floats]

    def train(self, me: Player, kind: type[Update]) -> Update:
        if "trainer" not in me.memory:
            me.memory["trainer"] = make_trainer(me, self.preprocessor, self.totals)
            me.memory["feedback"] = ErrorFeedback()
        trainer: SGDTrainer = me.memory["trainer"]
        feedback: ErrorFeedback = me.memory["feedback"]
        options = FedAvgOptions.of(me.setting)
        usual = min(EPOCHS * trainer.rows, MOST_EXAMPLES)
        examples = options.epochs * trainer.rows if options.epochs else usual
        weights = me.read(self.weights)
        change = trainer.train(architecture_of(setting_of(me)), weights, examples, options.rate)
        change -= weights
        return feedback.encode(kind, require_finite(change))


# A request has one class of reply, so there is a request for each kind of update.
@message
class TrainFloat32(Train):
    def answer(self, me: Player) -> Float32Update:
        return self.train(me, Float32Update)


@message
class TrainFourBit(Train):
    def answer(self, me: Player) -> FourBitUpdate:
        return self.train(me, FourBitUpdate)


@message
class TrainSparse(Train):
    def answer(self, me: Player) -> SparseUpdate:
        return self.train(me, SparseUpdate)


MESSAGES: dict[str, tuple[Any, Any]] = {
    "float32": (TrainFloat32, Float32Update),
    "4-bit": (TrainFourBit, FourBitUpdate),
    "sparse": (TrainSparse, SparseUpdate),
}


def architecture_of(setting: SitesSetting) -> Architecture:
    hidden = FedAvgOptions.of(setting).hidden
    usual = HIDDEN_UNITS_FOR_MANY_CLASSES if setting.classes > MANY_CLASSES else HIDDEN_UNITS
    return Architecture.of(setting.space, setting.classes, usual if hidden is None else hidden)


def initial_weights(setting: SitesSetting) -> Floats:
    return architecture_of(setting).initial_weights()


def apply_update(setting: SitesSetting, weights: Floats, update: Any) -> Floats:
    changed: Floats = weights + update.decode(len(weights))
    return changed


def require_finite(change: Floats) -> Floats:
    if not np.isfinite(change).all():
        raise Halt("infeasible", "The weights grew without bound. Lower options.rate.")
    return change


class MeanChange:
    """The mean of the sites' updates, weighted by their sizes and summed as they arrive."""

    def __init__(self, site_sizes: Indices, weights: int) -> None:
        self._site_sizes = site_sizes
        self._sum = np.zeros(weights, np.float32)
        self._rows = 0

    def add(self, site: int, update: Any) -> None:
        self._sum += update.decode(len(self._sum)) * np.float32(self._site_sizes[site])
        self._rows += self._site_sizes[site]

    def value(self) -> Floats:
        return require_finite(self._sum / np.float32(max(self._rows, 1)))


def forecast(setting: SitesSetting) -> Forecast:
    """Only memory is forecast. A site that rounds its updates also keeps the rounding error."""
    options, architecture = FedAvgOptions.of(setting), architecture_of(setting)
    residuals = 0 if options.update == "float32" else setting.k
    copies = COPIES_KEPT_EACH_ROUND * (options.rounds or ROUNDS) + residuals + COPIES_IN_FLIGHT
    floats = architecture.size * copies + setting.total_rows * architecture.widths[0]
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=4 * floats, partial=True)


@register("fedavg", options=FedAvgOptions, forecast=forecast)
def fedavg(net: Network) -> Hypothesis:
    """Average the changes that the sites make to a small neural network."""
    setting = setting_of(net)
    options, architecture = FedAvgOptions.of(setting), architecture_of(setting)
    train, kind = MESSAGES[options.update]
    counts = handshake(net)
    totals = post_class_totals(net, counts)
    preprocessor = agree_on_scales(net, counts)
    shares = counts.totals().shares

    weights = net.share(initial_weights)
    running_mean = net.read(weights)
    feedback = ErrorFeedback()
    with net.phase("average"):
        for t in range(1, (options.rounds or ROUNDS) + 1):
            change = MeanChange(counts.sizes, architecture.size)
            net.gather(train(preprocessor, totals, weights), change.add, to=counts.sites)
            update = net.post(feedback.encode(kind, change.value()))
            weights = net.share(apply_update, weights, update)
            step = (RECENCY + 1) / (RECENCY + t)
            running_mean = running_mean + step * (net.read(weights) - running_mean)
            model = MLP(net.read(preprocessor), architecture, running_mean, setting.metric, shares)
            net.checkpoint(model)
    return model
