"""Federated averaging (McMahan et al. 2017), of your own model or of a small built-in network.

In each round the center draws some clients. Each trains the model on its own rows, and sends the
change in its weights. The center adds the mean of the changes, weighted by the clients' rows.

Cost: in each round, the model to each client and one update from it. No row leaves a site.
"""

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


@message
class Train:
    preparation: Shared[Preparation]
    weights: Shared[Floats]

    def answer(self, me: Player) -> Update:
        client = Client.of(me, self.preparation)
        weights = me.read(self.weights)
        return client.update(weights, client.train(weights))


@register("fedavg", options=FedAvgOptions, forecast=forecast, assumes=ASSUMPTIONS)
def fedavg(net: Network) -> Hypothesis:
    """Average the changes that the sites make to a neural network."""
    server = Server(net)
    with net.phase("average"):
        for clients in server.rounds():
            weights = server.weights.send(clients)
            mean = server.average(Train(server.preparation, weights), clients)
            server.weights.move(mean.change, mean.buffers)
    return server.classifier()
