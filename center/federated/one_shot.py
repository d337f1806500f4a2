"""Each site fits a linear model, and the center averages them once. No row leaves a site.

Cost: 16 bits for each weight, from each site. Averaging cannot repair models that each saw only a
few of the classes.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.handshake import (
    ClassCounts,
    handshake,
    post_class_totals,
    setting_of,
)
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.center.federated.steps.scales import agree_on_scales
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.models.mlp import MLP, Architecture, TrainableMLP, logit_offsets
from pacwire.learning.models.preprocessing import Preprocessor
from pacwire.learning.models.trainable import BATCH_SIZE, shuffled_batches
from pacwire.protocol import Network, Player, Shared, SitesSetting, message

EPOCHS = 20
LEARNING_RATE = 0.1


def linear_architecture(setting: SitesSetting) -> Architecture:
    return Architecture.of(setting.space, setting.classes, hidden=0)


@message
class LinearWeights:
    discloses: ClassVar[str] = "models"
    weights: NDArray[np.float16]


@message
class FitLinearModel:
    preprocessor: Shared[Preprocessor]
    totals: Shared[ClassCounts]

    def answer(self, me: Player) -> LinearWeights:
        inputs = me.read(self.preprocessor).transform(me.own_rows().points)
        labels = me.own_rows().labels.astype(np.int64)
        offsets = logit_offsets(labels, me.read(self.totals).counts)
        model = TrainableMLP(linear_architecture(setting_of(me)), offsets)
        batches = shuffled_batches(inputs, labels, EPOCHS * len(labels), BATCH_SIZE, me.rng)
        weights = model.train(model.initial(0), batches, LEARNING_RATE, me.rng)
        return LinearWeights(weights.astype(np.float16))


def forecast(setting: SitesSetting) -> Forecast:
    linear = linear_architecture(setting)
    floats = 3 * setting.k * linear.size + setting.total_rows * max(linear.widths)
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=4 * floats, partial=True)


@register("one-shot", forecast=forecast)
def one_shot(net: Network) -> Hypothesis:
    """Average the sites' linear models, once."""
    setting = setting_of(net)
    counts = handshake(net)
    totals = post_class_totals(net, counts)
    preprocessor = agree_on_scales(net, counts)
    with net.phase("average"):
        request = FitLinearModel(preprocessor, totals)
        replies = by_site(broadcast_until_answered(net, request, counts.sites))
    weights = [reply.weights.astype(np.float32) for reply in replies.values()]
    mean = np.average(weights, axis=0, weights=counts.sizes[list(replies)]).astype(np.float32)
    shares = counts.totals().shares
    return MLP(net.read(preprocessor), linear_architecture(setting), mean, setting.metric, shares)
