"""The rows that `boundary-rows` has uploaded. Every site reads them, and fits the same models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacwire.center.federated.steps.sampling import RowBatch
from pacwire.learning import Classes, Sample
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.learners import BOOSTING, EXTRA_TREES, LINEAR
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import CodedRows, SitesSetting
from pacwire.protocol.compression.binned_rows import BlockCode

# The models to choose from. Each is the mean of these learners' probabilities.
CANDIDATES = (BOOSTING, EXTRA_TREES), (BOOSTING,), (EXTRA_TREES,), (LINEAR,)


@dataclass(frozen=True, eq=False)
class UploadedRows:
    """The `binned` rows so far, and which of the `senders` each came from."""

    quantizer: Quantizer
    labels: Classes
    binned: Sample
    senders: Indices

    def without(self, excluded: Mask) -> Sample:
        return self.binned[~excluded[self.senders]]

    def encode(self, site: int, rows: Sample) -> CodedRows:
        """Bin a site's next rows, and code them from everybody's earlier ones."""
        binned = Sample(self.quantizer.transform(rows.points), rows.labels)
        return self._code.encode(self.quantizer.to_symbols(binned), self._class_counts(site))

    def decode(self, site: int, rows: CodedRows) -> Sample:
        symbols = self._code.decode(rows, self._class_counts(site))
        return self.quantizer.from_symbols(symbols, self.labels)

    @cached_property
    def _code(self) -> BlockCode:
        sizes = [self.labels.count, *self.quantizer.sizes]
        return BlockCode(self.quantizer.to_symbols(self.binned), sizes)

    def _class_counts(self, site: int) -> Indices:
        """Of the site's earlier rows, plus a half for each class, and doubled to stay whole."""
        earlier = self.binned.labels[self.senders == site]
        return 2 * np.bincount(earlier, minlength=self.labels.count) + 1


def no_rows(setting: SitesSetting, quantizer: Quantizer) -> UploadedRows:
    points, nobody = np.zeros((0, len(setting.space.columns)), np.float32), np.zeros(0, np.int64)
    return UploadedRows(
        quantizer, setting.labels, Sample(points, setting.labels.cast(nobody)), nobody
    )


def add_rows(
    setting: SitesSetting, uploaded: UploadedRows, replies: Mapping[int, RowBatch]
) -> UploadedRows:
    batches = [uploaded.decode(site, reply.rows) for site, reply in replies.items()]
    senders = [np.full(reply.rows.count, site) for site, reply in replies.items()]
    return replace(
        uploaded,
        binned=Sample.join([uploaded.binned, *batches]),
        senders=np.concatenate([uploaded.senders, *senders]),
    )
