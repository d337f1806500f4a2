"""The model that is averaged: the user's own, or else a network with one hidden layer."""

import math
from dataclasses import dataclass

import numpy as np

from pacwire.center.federated.averaging.options import FedAvgOptions
from pacwire.center.federated.steps.handshake import (
    ClassCounts,
    LabelCounts,
    post_class_totals,
    setting_of,
)
from pacwire.center.federated.steps.scales import agree_on_scales
from pacwire.learning import Hypothesis
from pacwire.learning.models.mlp import MLP, Architecture, TrainableMLP, logit_offsets
from pacwire.learning.models.preprocessing import Floats, Preprocessor
from pacwire.learning.models.trainable import Trainable, TrainedModel
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import Halt, Network, Shared, SitesSetting

HIDDEN_UNITS, HIDDEN_UNITS_FOR_MANY_CLASSES = 16, 64
MANY_CLASSES = 10
# Without these two, the built-in network learns wrong labels by heart.
LOSS_EXPONENT = 0.7
PRIOR_PRECISION = 10  # the weight decay is this, over the number of rows


@dataclass(frozen=True, eq=False)
class Preparation:
    """What a site is told before it trains: a table's scales, and the built-in network's totals."""

    preprocessor: Preprocessor | None = None
    totals: ClassCounts | None = None


def prepare_sites(net: Network, counts: LabelCounts) -> Shared[Preparation]:
    """A user's model gets arrays as they are. Everything else is standardised."""
    setting = setting_of(net)
    if setting.model is None:
        totals = post_class_totals(net, counts)
        return net.share(preparation_from, agree_on_scales(net, counts), totals)
    if setting.space.shape is None:
        return net.share(preparation_from, agree_on_scales(net, counts))
    return net.share(preparation_from)


def preparation_from(
    setting: SitesSetting,
    preprocessor: Preprocessor | None = None,
    totals: ClassCounts | None = None,
) -> Preparation:
    return Preparation(preprocessor, totals)


def architecture_of(setting: SitesSetting) -> Architecture:
    hidden = FedAvgOptions.of(setting).hidden
    usual = HIDDEN_UNITS_FOR_MANY_CLASSES if setting.classes > MANY_CLASSES else HIDDEN_UNITS
    return Architecture.of(setting.space, setting.classes, usual if hidden is None else hidden)


def model_of(setting: SitesSetting) -> Trainable:
    return TrainableMLP(architecture_of(setting)) if setting.model is None else setting.model


def model_at_site(setting: SitesSetting, labels: Indices, preparation: Preparation) -> Trainable:
    """The built-in network's loss depends on the site's own class shares."""
    if preparation.totals is None:
        return model_of(setting)
    return TrainableMLP(
        architecture_of(setting),
        offsets=logit_offsets(labels, preparation.totals.counts),
        q=loss_exponent(setting),
        weight_decay=PRIOR_PRECISION / int(preparation.totals.counts.sum()),
        batch_size=FedAvgOptions.of(setting).batch_size,
    )


def loss_exponent(setting: SitesSetting) -> float:
    """It falls with the number of classes, so that a row at chance always has the same weight.

    Other metrics than the error need calibrated probabilities or the rare classes, so they keep
    the cross-entropy.
    """
    return LOSS_EXPONENT / math.log2(setting.classes) if setting.metric.name == "error" else 0.0


def classifier_of(
    setting: SitesSetting, weights: Floats, preparation: Preparation, shares: Weights
) -> Hypothesis:
    preprocessor, metric = preparation.preprocessor, setting.metric
    if setting.model is None:
        assert preprocessor
        return MLP(preprocessor, architecture_of(setting), weights, metric, shares)
    return TrainedModel(setting.model, weights, preprocessor, setting.space.shape, metric, shares)


def require_finite(change: Floats) -> Floats:
    if not np.isfinite(change).all():
        raise Halt(
            "infeasible", "The weights grew without bound. Lower options.rate, or scale the inputs."
        )
    return change
