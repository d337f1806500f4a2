"""The rows on the board, and the model that everybody can fit to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.center.federated.steps.levels import Levels
from pacwire.center.federated.steps.roster import Roster
from pacwire.center.federated.steps.row_code import RowCode
from pacwire.learning import Classes, Sample
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices, Labels, Mask, Points
from pacwire.learning.trees import Trees, extra_trees, small_boosting
from pacwire.protocol import CodedRows, Setting, message

LEARNERS = small_boosting, extra_trees
# Each candidate is the mean of these learners' probabilities.
CANDIDATES = (0, 1), (0,), (1,)


@message
class PlainBatch:
    rows: Sample


@message
class CodedBatch:
    rows: CodedRows


@dataclass(frozen=True, eq=False)
class Posted:
    """`rows` are as they were decoded, and `senders` says whose each is."""

    roster: Roster
    levels: Levels
    rows: Sample
    senders: Indices

    @cached_property
    def code(self) -> RowCode:
        sizes = [self.roster.counts.shape[1], *self.levels.sizes]
        return RowCode(self._symbols(self.rows), sizes)

    def coded(self, site: int, rows: Sample) -> CodedBatch:
        code = self.code.encode(self._symbols(rows), self.roster.counts[site])
        return CodedBatch(CodedRows(len(rows), code))

    def decoded(self, site: int, batch: CodedBatch, labels: Classes) -> Sample:
        symbols = self.code.decode(batch.rows, self.roster.counts[site])
        return Sample(self.levels.from_symbols(symbols[:, 1:]), labels.cast(symbols[:, 0]))

    def with_rows(self, batches: Mapping[int, Sample]) -> "Posted":
        senders = [np.full(len(rows), site) for site, rows in batches.items()]
        rows = Sample.join([self.rows, *batches.values()])
        return replace(self, rows=rows, senders=np.concatenate([self.senders, *senders]))

    def model(self, learners: Sequence[int], trusted: Mask) -> "Model":
        rows = self.rows[trusted[self.senders]]
        classes = self.roster.counts.shape[1]
        members = [Trees(LEARNERS[i], rows, self.levels.space, classes) for i in learners]
        return Model(self.levels, members)

    def _symbols(self, rows: Sample) -> Indices:
        return np.column_stack([rows.labels, self.levels.symbols(rows.points)])


@dataclass(frozen=True, eq=False)
class Model:
    levels: Levels
    members: Sequence[Trees]

    def predict(self, points: Points) -> Labels:
        levels = self.levels.of(points)
        chances = np.sum([member.predict_proba(levels) for member in self.members], axis=0)
        return label_space(chances.shape[1]).cast(chances.argmax(axis=1))


def nothing_posted(setting: Any, roster: Roster, levels: Levels | None = None) -> Posted:
    points = np.zeros((0, len(setting.space.columns)), np.float32)
    nobody = np.zeros(0, np.int64)
    rows = Sample(points, setting.labels.cast(nobody))
    return Posted(roster, levels or Levels(setting.space, {}), rows, nobody)


def with_plain(setting: Setting, posted: Posted, batches: Mapping[int, PlainBatch]) -> Posted:
    return posted.with_rows({site: batch.rows for site, batch in batches.items()})


def with_coded(setting: Setting, posted: Posted, batches: Mapping[int, CodedBatch]) -> Posted:
    return posted.with_rows({i: posted.decoded(i, b, setting.labels) for i, b in batches.items()})
