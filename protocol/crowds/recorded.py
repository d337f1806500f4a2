"""The center's only way to reach a recorded crowd."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices
from pacwire.protocol.crowds.label_channel import BYTES_PER_LABEL, LabelChannel
from pacwire.protocol.crowds.setting import RecordedSetting
from pacwire.protocol.transport import Transport


class RecordedNetwork(LabelChannel):
    """A center's connection to real workers' recorded answers.

    A protocol for a recorded crowd is a function of one of these. It returns an array with a
    class for each task, or −1 where it gives none.
    """

    def __init__(
        self, setting: RecordedSetting, transport: Transport, rng: np.random.Generator
    ) -> None:
        super().__init__(setting, transport, rng)
        self.setting = setting
        """What the center knows."""
        with self.phase("gold"):  # the user's true labels are charged whether or not they are used
            self._charge_center("Gold", "golden_queries", int((setting.gold != NO_LABEL).sum()))

    def buy(self, offers: ArrayLike) -> Indices:
        """Buy recorded answers, in one round. Each is charged as one label.

        Args:
            offers: Row numbers of `setting.offers`, which lists the (task, worker) pairs on record.

        Returns:
            The class of each answer.

        Example:
            >>> import numpy as np
            >>> def buy_ten(net):
            ...     labels = np.full(net.setting.tasks, -1)
            ...     labels[net.setting.offers.task[:10]] = net.buy(range(10))
            ...     return labels
            >>> found = pacwire.replay("tour/labels.csv", protocols=buy_ten, backend="inprocess")
            >>> found.results[0].cost.labels
            10
        """
        rows = np.atleast_1d(offers)
        listed = self.setting.offers
        if not rows.size:
            return np.zeros(0, np.int64)
        if not (rows.ndim == 1 and rows.dtype.kind in "iu" and rows.min() >= 0):
            raise ProtocolError("buy takes a list of row numbers of setting.offers")
        return self._buy(*self._check_questions(listed.worker[rows], listed.task[rows]))

    def label(self, workers: ArrayLike, tasks: ArrayLike) -> Indices:
        """Buy `workers[i]`'s answer to `tasks[i]`, in one round, as from a simulated crowd.

        Args:
            workers: Workers' numbers.
            tasks: Tasks' numbers. Every pair must be in `setting.offers`.

        Returns:
            The class of each answer. See `buy` for an example of a protocol.
        """
        who, what = self._check_questions(workers, tasks)
        if not who.size:
            return np.zeros(who.shape, np.int64)
        if not np.isin(what.astype(np.int64) * self.setting.workers + who, self._offered).all():
            raise ProtocolError("label takes (worker, task) pairs that are in setting.offers")
        return self._buy(who.ravel(), what.ravel()).reshape(who.shape)

    def golden(self, tasks: ArrayLike) -> Indices:
        """Buy true labels, as if from an expert. Each is charged as a golden query.

        Args:
            tasks: Tasks' numbers. Each must be in `setting.tasks_with_truth`.

        Returns:
            Their true classes.

        Example:
            >>> import numpy as np
            >>> def ask_the_expert(net):
            ...     return net.golden(np.arange(net.setting.tasks))
            >>> given = {"truth": "tour/truth.csv", "backend": "inprocess"}
            >>> found = pacwire.replay("tour/labels.csv", protocols=ask_the_expert, **given)
            >>> found.results[0].accuracy
            1.0
        """
        asked = np.atleast_1d(tasks)
        if not np.isin(asked, self.setting.tasks_with_truth).all():
            raise ProtocolError("golden takes tasks that are in setting.tasks_with_truth")
        return self._ask_expert(asked.astype(np.int64), BYTES_PER_LABEL)

    @cached_property
    def _offered(self) -> Indices:
        """One number for each offer's (task, worker) pair."""
        offers = self.setting.offers
        return offers.task.astype(np.int64) * self.setting.workers + offers.worker
