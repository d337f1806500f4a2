"""One round: each site fits a linear model, and everybody takes their mean. No row moves.

Cost: 16 bits for each weight, from each site. It cannot mend models that each saw a few classes.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.neural import Inputs, Neural, Shape, Trainer, agree_on_inputs
from pacwire.center.federated.steps.roster import Roster, by_site, from_everybody, introduce
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, SitesSetting, message

EPOCHS = 20
RATE = 0.1


@message
class Linear:
    weights: NDArray[np.float16]


@message
class Fit:
    roster: Shared[Roster]
    inputs: Shared[Inputs]

    def answer(self, me: Player) -> Linear:
        shape = Shape.of(me.setting, hidden=0)
        trainer = Trainer(me, me.read(self.inputs), me.read(self.roster))
        return Linear(trainer.trained(shape, shape.start(), EPOCHS, RATE).astype(np.float16))


def mean_model(
    setting: Setting, roster: Roster, inputs: Inputs, *rounds: Mapping[int, Linear]
) -> Neural:
    models = by_site(rounds)
    weights = [model.weights.astype(np.float32) for model in models.values()]
    mean = np.average(weights, axis=0, weights=roster.sizes[list(models)])
    return Neural(inputs, Shape.of(setting, hidden=0), mean.astype(np.float32))


def forecast(setting: SitesSetting) -> Forecast:
    shape = Shape.of(setting, hidden=0)
    floats = 3 * setting.k * shape.size + setting.total_rows * max(shape.widths)
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=4 * floats, partial=True)


@register("one-shot", forecast=forecast)
def one_shot(net: Network) -> Shared[Hypothesis]:
    """Average the sites' linear models, once."""
    roster = introduce(net)
    inputs = agree_on_inputs(net, roster)
    with net.phase("average"):
        models = from_everybody(net, Fit(roster, inputs), net.read(roster).sites)
    return net.share(mean_model, roster, inputs, *models)
