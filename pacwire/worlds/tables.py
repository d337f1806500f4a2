"""Collaborators that hold rows of real data: a user's table, or scikit-learn's digits."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from pacwire.center.collaborative.steps.top_up import GrowingSample
from pacwire.errors import InputError, some_of
from pacwire.learning import Column, Sample, Vectors
from pacwire.learning.estimators import MOST_INDICATORS
from pacwire.learning.sample import Indices
from pacwire.players.sources import Rows
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount, Sizes
from pacwire.randomness import generator
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.learners import Learner, hypothesis_class
from pacwire.worlds.world import Noise, Terms, World, WorldSection, deal

FEWEST_ROWS = 4


def _typed_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | np.generic) else value


def _name_of(source: Any) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return None if source is None else "<DataFrame>"


def _readable(source: Any) -> Any:
    if not (source is None or isinstance(source, str | os.PathLike) or hasattr(source, "columns")):
        raise InputError(f"Expected the name of a file or a DataFrame, not {source!r}.")
    return source


Text = Annotated[str, BeforeValidator(_typed_as_text)]
Source = Annotated[Any, BeforeValidator(_readable), PlainSerializer(_name_of)]


class RowsWorld(WorldSection):
    default_sizes: ClassVar[Sizes] = "doubling"
    learner: Learner = "forest"
    learner_options: dict[str, Any] = Field({})
    noise: Noise = 0.0

    def _deal_rows(
        self, terms: Terms, space: Vectors, rows: Sample, owners: Indices, names: Sequence[str]
    ) -> World:
        counts = np.bincount(owners, minlength=len(names))
        if small := [name for name, n in zip(names, counts, strict=True) if n < FEWEST_ROWS]:
            raise InputError(
                f"Each player needs at least {FEWEST_ROWS} rows, to learn, test and be scored on. "
                f"Too few for {some_of(small)}."
            )
        learning, test, _ = zip(*map(Rows.part_sizes, counts.tolist()), strict=True)
        setting = Setting(
            **terms,
            space=space,
            hypotheses=hypothesis_class(self.learner, self.learner_options, space),
            noise=deal(self.noise, len(names)),
            rows=learning,
            mixture_learner=GrowingSample,
        )
        held = [rows[own] for own in np.split(owners.argsort(kind="stable"), counts.cumsum()[:-1])]
        notes = _few_rows(setting, names, test)
        own = [self.learner]
        # A classifier's description shortens long arguments, so it cannot identify it.
        digest = "" if isinstance(self.learner, str) else state_of([setting.hypotheses])
        return World(setting, partial(_split, held), names, notes, users_objects=own, digest=digest)


def _split(held: Sequence[Sample], seed: int) -> list[Rows]:
    return [Rows.split(rows, generator(seed, "split", i)) for i, rows in enumerate(held)]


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

    def build(self, terms: Terms) -> World:
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        rng = generator(0, "digits")  # who holds what is part of the data set, not of the trial
        at_home = rng.random(len(digits)) < self.skew
        anywhere = rng.integers(self.players, size=len(digits))
        owners = np.where(at_home, digits % self.players, anywhere)
        rows = Sample(pixels.astype(np.float32), digits >= 5)
        names = range(self.players)
        space = Vectors((Column(levels=17),) * pixels.shape[1])
        return self._deal_rows(terms, space, rows, owners, list(map(str, names)))


class TableWorld(RowsWorld):
    """A user's table, in which a column names each row's player."""

    kind: Literal["table"]
    path: Source
    label: Text
    player: Text
    positive: Text | None = None
    drop: list[Text] = Field([])
    categorical: list[Text] = Field([])
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None

    def build(self, terms: Terms) -> World:
        from pacwire.files.features import encode, infer_features, space_of
        from pacwire.files.sites import binary_labels, group, usable_rows
        from pacwire.files.table import read_table
        from pacwire.files.values import Reading
        from pacwire.results.classifiers import TableClassifier

        table = read_table(self.path, [self.label, self.player])
        label = table.column(self.label)
        player = table.column(self.player)
        if label == player:
            raise InputError(f"The label and the player must be two columns, not both {label!r}.")
        left_out = {label, player, *map(table.column, self.drop)}
        if not (columns := [name for name in table.rows if name not in left_out]):
            raise InputError(f"{table.name} has no column left to learn from.")
        table = usable_rows(table, label, player, self.positive)
        labels, classes = binary_labels(table, label, self.positive)
        players = group(table.rows[player])
        reading = Reading(table, self.decimal, self.day_first)
        features = infer_features(reading, columns, set(map(table.column, self.categorical)))
        rows = Sample(encode(features, reading), labels)
        world = self._deal_rows(terms, space_of(features), rows, players.of_row, players.names)

        notes = [*table.notes, *world.notes]
        if players.merged:
            notes.append(f"Read {some_of(players.merged)} as other spellings of a player's name.")
        if many := [f.name for f in features if len(f.levels) > MOST_INDICATORS + 1]:
            notes.append(
                f"Over {MOST_INDICATORS} categories in {some_of(many)}; most learners pool the "
                "rarer ones. Drop a column that only names rows."
            )
        day_first = reading.order_of_dates([f.name for f in features if f.kind == "date"])
        for_user = partial(TableClassifier, features, classes, player, self.decimal, day_first)
        return replace(world, notes=notes, for_user=for_user, digest=table.digest() + world.digest)
