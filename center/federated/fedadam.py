"""FedAdam (Reddi et al. 2021, Algorithm 2): the center applies Adam to the clients' mean change.

As in the paper, there is no bias correction, and v starts at τ². Buffers are only averaged.

Cost: the same as `fedavg`.
"""

import numpy as np
from pydantic import Field

from pacwire.center.federated.averaging.checks import ASSUMPTIONS, forecast
from pacwire.center.federated.averaging.options import FedAvgOptions
from pacwire.center.federated.averaging.server import Server
from pacwire.center.federated.fedavg import Train
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network


class FedAdamOptions(FedAvgOptions):
    server_rate: float = Field(default=0.01, gt=0, description="the center's learning rate")
    beta1: float = Field(default=0.9, ge=0, lt=1, description="the decay of the first moment")
    beta2: float = Field(default=0.99, ge=0, lt=1, description="the decay of the second moment")
    tau: float = Field(default=1e-3, gt=0, description="smaller makes the steps more adaptive")


@register("fedadam", options=FedAdamOptions, forecast=forecast, assumes=ASSUMPTIONS)
def fedadam(net: Network) -> Hypothesis:
    """Take a step of Adam along the mean of the sites' changes."""
    options = FedAdamOptions.of(net.setting)
    eta, beta1, beta2, tau = options.server_rate, options.beta1, options.beta2, options.tau
    server = Server(net)
    m = np.zeros(server.parameters, np.float32)
    v = np.full(server.parameters, tau**2, np.float32)
    with net.phase("average"):
        for clients in server.rounds():
            weights = server.weights.send(clients)
            mean = server.average(Train(server.preparation, weights), clients)
            delta = mean.change
            m = beta1 * m + (1 - beta1) * delta
            v = beta2 * v + (1 - beta2) * delta**2
            server.weights.move(eta * m / (np.sqrt(v) + tau), mean.buffers)
    return server.classifier()
