"""A site's side of a round: train on its own rows, and encode the change."""

from itertools import islice

import numpy as np

from pacwire.center.federated.averaging.model import Preparation, model_at_site, require_finite
from pacwire.center.federated.averaging.options import (
    EPOCHS,
    MOST_EXAMPLES,
    FedAvgOptions,
    uplink_compressor,
)
from pacwire.center.federated.steps.handshake import setting_of
from pacwire.errors import ProtocolError
from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.models.trainable import Adjustment, Batches, as_inputs, shuffled_batches
from pacwire.protocol import Player, Shared
from pacwire.protocol.compression.compressors import Float32
from pacwire.protocol.compression.updates import Encoder, Update


class Client:
    """What a site keeps between rounds. The first `parameters` of the weights have gradients."""

    def __init__(self, me: Player, preparation: Preparation) -> None:
        setting, rows = setting_of(me), me.own_rows()
        self._options = FedAvgOptions.of(setting)
        self._inputs = as_inputs(rows.points, preparation.preprocessor, setting.space.shape)
        self._labels = rows.labels.astype(np.int64)
        self._model = model_at_site(setting, self._labels, preparation)
        # Separate streams, so that the choice of compressor does not change the batches.
        self._batch_rng, self._model_rng, self.compressor_rng = me.rng.spawn(3)
        self.compressor = uplink_compressor(setting)
        self._encoder = Encoder(self.compressor, self.compressor_rng, self._options.error_feedback)
        self.parameters = self._model.size - self._model.buffers

    @staticmethod
    def of(me: Player, preparation: Shared[Preparation]) -> "Client":
        if "client" not in me.memory:
            me.memory["client"] = Client(me, me.read(preparation))
        client: Client = me.memory["client"]
        return client

    def train(self, weights: Floats, adjust: Adjustment | None = None) -> Floats:
        """The weights after this round's local steps."""
        rate = self._options.rate
        trained = self._model.train(weights, self._batches(), rate, self._model_rng, adjust)
        if np.shape(trained) != weights.shape:
            raise ProtocolError(f"train must return {len(weights):,} weights in a flat array")
        is_new = not np.may_share_memory(trained, weights)
        return np.array(trained, np.float32, copy=None if is_new else True)

    def update(self, weights: Floats, trained: Floats) -> Update:
        """The compressed change in the parameters, and the new buffers. It overwrites `trained`."""
        change, buffers = trained[: self.parameters], trained[self.parameters :]
        change -= weights[: self.parameters]
        if not isinstance(self.compressor, Float32):  # or the center will see it in the mean
            require_finite(change)
        return Update(self._encoder.encode(change), buffers)

    def _batches(self) -> Batches:
        options, rows = self._options, len(self._labels)
        epochs = options.local_steps or options.epochs  # an epoch has one step at least
        examples = epochs * rows if epochs else min(EPOCHS * rows, MOST_EXAMPLES)
        batches = shuffled_batches(
            self._inputs, self._labels, examples, options.batch_size, self._batch_rng
        )
        return islice(batches, options.local_steps)
