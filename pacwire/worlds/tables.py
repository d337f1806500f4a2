"""Collaborators that hold rows of real data: a user's table, or scikit-learn's digits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.collaborative.steps.top_up import GrowingSample
from pacwire.errors import InputError, some_of
from pacwire.learning import Classes, Column, Sample, Vectors
from pacwire.learning.labels import BINARY
from pacwire.learning.sample import Indices, Mask
from pacwire.players.sources import Rows
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount, Sizes
from pacwire.randomness import generator
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.keys import TableKeys, Text
from pacwire.worlds.learners import Learner, hypothesis_class
from pacwire.worlds.split import apart, places
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal

FEWEST_ROWS = 4


class RowsWorld(WorldConfig):
    default_sizes: ClassVar[Sizes] = "doubling"
    learner: Learner = "forest"
    learner_options: dict[str, Any] = Field({})
    noise: Noise = 0.0

    def _deal_rows(
        self,
        parameters: RunParameters,
        space: Vectors,
        labels: Classes,
        rows: Sample,
        owners: Indices,
        names: Sequence[str],
        groups: Indices | None = None,
    ) -> World:
        counts = np.bincount(owners, minlength=len(names))
        if small := [name for name, n in zip(names, counts, strict=True) if n < FEWEST_ROWS]:
            raise InputError(
                f"Each player needs at least {FEWEST_ROWS} rows, to learn, test and be scored on. "
                f"Too few for {some_of(small)}."
            )
        learning, test, _ = zip(*map(Rows.part_sizes, counts.tolist()), strict=True)
        setting = Setting(
            **parameters,
            space=space,
            labels=labels,
            hypotheses=hypothesis_class(self.learner, self.learner_options, space, labels),
            noise=deal(self.noise, len(names)),
            rows=learning,
            mixture_learner=GrowingSample,
        )
        held = np.split(owners.argsort(kind="stable"), counts.cumsum()[:-1])
        notes = _few_rows(setting, names, test) + _too_easy(setting, rows, held)
        split = (
            partial(_split, rows, held)
            if groups is None
            else partial(_split_groups, rows, held, groups)
        )
        own = [self.learner]
        # A classifier's description shortens long arguments, so it cannot identify it.
        digest = "" if isinstance(self.learner, str) else state_of([setting.hypotheses])
        return World(setting, split, names, notes, users_objects=own, digest=digest)


def _split(rows: Sample, held: Sequence[Indices], seed: int) -> list[Rows]:
    return [Rows.split(rows[own], generator(seed, "split", i)) for i, own in enumerate(held)]


def _split_groups(rows: Sample, held: Sequence[Indices], groups: Indices, seed: int) -> list[Rows]:
    rng = generator(seed, "split")
    place = places(groups, rng)
    in_order = (own[np.argsort(place[own], kind="stable")] for own in held)
    parts = [np.split(own, np.cumsum(Rows.part_sizes(len(own)))[:-1]) for own in in_order]
    learning, test, referee = zip(*parts, strict=True)
    shuffled = [rng.permutation(own) for own in learning]
    unseen = apart(groups, learning, test), apart(groups, learning + test, referee)
    return [Rows(rows[a], rows[b], rows[c]) for a, b, c in zip(shuffled, *unseen, strict=True)]


def _too_easy(setting: Setting, rows: Sample, held: Sequence[Indices]) -> list[str]:
    wrong = rows.labels != np.bincount(rows.labels).argmax()
    note = (
        f"Always giving the commonest label errs on {wrong.mean():.1%} of the rows, and is already "
        f"within ε = {setting.epsilon:g} for every player. Meeting ε shows nothing: lower it."
    )
    return [note] if max(wrong[own].mean() for own in held) <= setting.epsilon else []


def _few_rows(setting: Setting, names: Sequence[str], test_rows: Sequence[int]) -> list[str]:
    """With fewer rows than this, even a flawless test could not rule out an error of ε."""
    needed = math.log(setting.k / setting.delta) / setting.epsilon
    few = [name for name, rows in zip(names, test_rows, strict=True) if rows < needed]
    note = (
        f"Fewer than {np.ceil(needed):,.0f} rows to test on, and as few to score on, for "
        f"{some_of(few)}: their verdicts and errors are rough."
    )
    return [note] if few else []


class DigitsWorld(RowsWorld):
    """Is a handwritten digit 5 or more? Each player has most of the images of a few digits."""

    kind: Literal["digits"]
    players: Annotated[PositiveCount, Field(le=50)] = 4
    skew: float = Field(0.7, ge=0, le=1)

    def build(self, parameters: RunParameters) -> World:
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        rng = generator(0, "digits")  # who holds what is part of the data set, not of the trial
        at_home = rng.random(len(digits)) < self.skew
        anywhere = rng.integers(self.players, size=len(digits))
        owners = np.where(at_home, digits % self.players, anywhere)
        rows = Sample(pixels.astype(np.float32), digits >= 5)
        names = range(self.players)
        space = _narrowed(Vectors((Column(),) * pixels.shape[1]), rows)
        return self._deal_rows(parameters, space, BINARY, rows, owners, list(map(str, names)))


class TableWorld(RowsWorld, TableKeys):
    """A user's table, in which a column names each row's player."""

    kind: Literal["table"]
    player: Text

    def build(self, parameters: RunParameters) -> World:
        from pacwire.worlds.labelled import read_labelled

        table = read_labelled(self, self.player)
        assert table.players
        owners = table.players.of_row
        enough = _can_be_split(owners, table.groups)
        names = np.array(table.players.names, object)
        kept = enough[owners]
        notes = list(table.notes)
        if not enough.all():
            counts = np.bincount(owners)[~enough]
            small = [f"{name} ({n:,} rows)" for name, n in zip(names[~enough], counts, strict=True)]
            need = f"at least {FEWEST_ROWS} rows" + (
                ", and no group with a quarter of them" if self.group else ""
            )
            reason = f"Each player needs {need}, to learn, test and be scored on."
            if not enough.any():
                raise InputError(f"{reason} Too few for {some_of(small)}.")
            notes.append(f"Left out {some_of(small)}. {reason}")
        world = self._deal_rows(
            parameters,
            _narrowed(table.space, table.rows),
            table.labels,
            table.rows[kept],
            (enough.cumsum() - 1)[owners[kept]],
            list(names[enough]),
            None if table.groups is None else table.groups[kept],
        )
        return replace(
            world,
            notes=[*notes, *world.notes],
            wrap_model=table.wrap_model,
            digest=table.digest + world.digest,
            read=table.read,
        )


def _can_be_split(owners: Indices, groups: Indices | None) -> Mask:
    """For each player, whether every part of its rows is sure to get some."""
    counts = np.bincount(owners)
    largest = np.ones_like(counts)
    if groups is not None:
        pairs, sizes = np.unique([owners, groups], axis=1, return_counts=True)
        np.maximum.at(largest, pairs[0], sizes)
    return largest <= counts // FEWEST_ROWS


def _narrowed(space: Vectors, rows: Sample) -> Vectors:
    """A table of nothing but small whole numbers, such as pixels, is priced by its largest."""
    points = rows.points
    if any(column.categorical for column in space.columns) or not np.isin(points, range(256)).all():
        return space
    return Vectors((Column(levels=int(points.max()) + 1),) * len(space.columns))
