"""Federated averaging of a softmax model, as a protocol of your own.

pacwire run digit-sites --protocol fedavg --protocol examples/fedavg.py:averaging
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

import pacwire
from pacwire.protocol import Network, Player, ProtocolOptions, message


class Descent(ProtocolOptions):
    exchanges: int = 30
    steps: int = 10
    step_size: float = 0.1


def inputs(points):
    logarithms = np.nan_to_num(np.sign(points) * np.log1p(np.abs(points)))
    return np.column_stack([logarithms, np.ones(len(points))])


@message
class Trained:
    weights: NDArray[np.float32]
    rows: int


@message
class Model:
    weights: NDArray[np.float32]

    def predict(self, points):
        return (inputs(points) @ self.weights).argmax(axis=1)

    def answer(self, me: Player) -> Trained:
        rows, options = me.own_rows(), Descent.of(me.setting)
        x, y = inputs(rows.points), np.eye(me.setting.classes)[rows.labels.astype(int)]
        for _ in range(options.steps):
            gradient = x.T @ (softmax(x @ self.weights, axis=1) - y) / max(len(rows), 1)
            self.weights -= options.step_size * gradient
        return Trained(self.weights, len(rows))


@pacwire.register("averaging", options=Descent)
def averaging(net: Network) -> Model:
    model = Model(np.zeros((len(net.setting.space.columns) + 1, net.setting.classes), np.float32))
    for _ in range(Descent.of(net.setting).exchanges):
        if trained := net.broadcast(model).values():
            sizes = [each.rows for each in trained]
            model = Model(np.average([each.weights for each in trained], axis=0, weights=sizes))
        net.checkpoint(model)
    return model
