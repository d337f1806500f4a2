"""FedProx (Li et al. 2020): federated averaging, with each client held near the shared model.

A client that is given the weights wᵗ minimises its loss plus (μ/2)‖w − wᵗ‖². With μ = 0 this is
`fedavg`. Clients are drawn uniformly and weighted by their rows, as in the paper's experiments.

Cost: the same as `fedavg`.
"""

from pydantic import Field

from pacwire.center.federated.averaging.checks import ASSUMPTIONS, forecast
from pacwire.center.federated.averaging.client import Client
from pacwire.center.federated.averaging.model import Preparation
from pacwire.center.federated.averaging.options import FedAvgOptions
from pacwire.center.federated.averaging.server import Server
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.models.preprocessing import Floats
from pacwire.protocol import Network, Player, Shared, message
from pacwire.protocol.compression.updates import Update


class FedProxOptions(FedAvgOptions):
    mu: float = Field(default=0.01, ge=0, description="the weight of the proximal term")


@message
class TrainProximally:
    preparation: Shared[Preparation]
    weights: Shared[Floats]

    def answer(self, me: Player) -> Update:
        client = Client.of(me, self.preparation)
        weights = me.read(self.weights)
        mu, start = FedProxOptions.of(me.setting).mu, weights[: client.parameters]
        trained = client.train(weights, lambda gradient, w: gradient + mu * (w - start))
        return client.update(weights, trained)


@register("fedprox", options=FedProxOptions, forecast=forecast, assumes=ASSUMPTIONS)
def fedprox(net: Network) -> Hypothesis:
    """Average the sites' changes, with a penalty for straying from the shared model."""
    server = Server(net)
    with net.phase("average"):
        for clients in server.rounds():
            weights = server.weights.send(clients)
            mean = server.average(TrainProximally(server.preparation, weights), clients)
            server.weights.move(mean.change, mean.buffers)
    return server.classifier()
