"""Collaborators that hold rows of real data: a user's table, or scikit-learn's digits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.errors import InputError, count_of, some_of
from pacwire.learning import Classes, Sample, Vectors
from pacwire.learning.labels import BINARY
from pacwire.learning.metrics import MetricName
from pacwire.learning.sample import Indices
from pacwire.learning.spaces import column_for
from pacwire.players.sources import SplitRows
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount, Sizes
from pacwire.randomness import generator
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.keys import TableKeys, Text, is_several
from pacwire.worlds.learners import Learner, hypothesis_class
from pacwire.worlds.metric import choose_metric
from pacwire.worlds.split import split_by_site
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal

MIN_ROWS_PER_PLAYER = 4


class RowsWorld(WorldConfig):
    """Each player's rows are split three ways: to learn from, to test on, and for the evaluator."""

    default_sizes: ClassVar[Sizes] = "doubling"
    learner: Learner = "forest"
    learner_options: dict[str, Any] = Field({})
    metric: MetricName | None = None
    noise: Noise = 0.0

    def _build_from_rows(
        self,
        parameters: RunParameters,
        space: Vectors,
        labels: Classes,
        rows: Sample,
        owners: Indices,
        names: Sequence[str],
        groups: Indices | None = None,
        named_positive: bool = False,
    ) -> World:
        """`owners` gives each row's player, as a place in `names`."""
        counts = np.bincount(owners, minlength=len(names))
        if small := [
            name for name, n in zip(names, counts, strict=True) if n < MIN_ROWS_PER_PLAYER
        ]:
            raise InputError(f"{_size_requirement('rows')} There are too few for {some_of(small)}.")
        sizes = [SplitRows.part_sizes(count) for count in counts.tolist()]
        learning_sizes, test_sizes, _ = zip(*sizes, strict=True)
        metric, metric_notes = choose_metric(
            self.metric, rows.labels, labels.count, named_positive=named_positive
        )
        setting = Setting(
            **parameters,
            space=space,
            labels=labels,
            metric=metric,
            hypotheses=hypothesis_class(self.learner, self.learner_options, space, labels),
            noise=deal(self.noise, len(names)),
            rows=learning_sizes,
        )
        rows_of = np.split(owners.argsort(kind="stable"), counts.cumsum()[:-1])
        return World(
            setting,
            partial(_populate, rows, rows_of, sizes, groups),
            names,
            notes=[
                *metric_notes,
                *_describe_small_tests(setting, names, test_sizes),
                *_describe_trivial_target(setting, rows, rows_of),
            ],
            users_objects=[self.learner],
            # A classifier's description shortens long arguments, so it cannot identify it.
            digest="" if isinstance(self.learner, str) else state_of([setting.hypotheses]),
            in_trial=_with_actual_sizes,
        )


class DigitsWorld(RowsWorld):
    """Is a handwritten digit 5 or more? Each player has most of the images of a few digits."""

    kind: Literal["digits"]
    players: Annotated[PositiveCount, Field(le=50)] = 4
    skew: float = Field(0.7, ge=0, le=1)

    def build(self, parameters: RunParameters) -> World:
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        rng = generator(0, "digits")  # who holds what is part of the data set, not of the trial
        is_owned_by_digit = rng.random(len(digits)) < self.skew
        random_owners = rng.integers(self.players, size=len(digits))
        owners = np.where(is_owned_by_digit, digits % self.players, random_owners)
        rows = Sample(pixels.astype(np.float32), digits >= 5)
        space = Vectors(tuple(map(column_for, pixels.T)))
        names = [str(player) for player in range(self.players)]
        return self._build_from_rows(parameters, space, BINARY, rows, owners, names)


class TableWorld(RowsWorld, TableKeys):
    """A user's table, in which a column names each row's player, or a table for each player."""

    kind: Literal["table"]
    player: Text | None = None

    def build(self, parameters: RunParameters) -> World:
        from pacwire.worlds.labelled import read_labelled

        if not (self.player or is_several(self.path)):
            raise InputError(
                "Name the column of sites with --player (world.player), or give a file for each."
            )
        table = read_labelled(self, self.player)
        assert table.players
        owners, names = table.players.of_row, np.array(table.players.names, object)
        notes = list(table.notes)

        counts = _count_groups(owners, table.groups)
        is_large = counts >= MIN_ROWS_PER_PLAYER
        if not is_large.all():
            noun = "row" if table.groups is None else "group"
            small = zip(names[~is_large], counts[~is_large], strict=True)
            listed = some_of(f"{name} ({count_of(count, noun)})" for name, count in small)
            requirement = _size_requirement("rows" if table.groups is None else "groups of rows")
            if not is_large.any():
                raise InputError(f"{requirement} Too few are at {listed}.")
            notes.append(f"Left out {listed}. {requirement}")

        kept = is_large[owners]
        world = self._build_from_rows(
            parameters,
            table.space,
            table.labels,
            table.rows[kept],
            owners=(is_large.cumsum() - 1)[owners[kept]],
            names=list(names[is_large]),
            groups=None if table.groups is None else table.groups[kept],
            named_positive=bool(self.positive),
        )
        return replace(
            world,
            notes=[*notes, *world.notes],
            wrap_model=table.wrap_model,
            digest=table.digest + world.digest,
            read=table.read,
            columns=table.columns,
        )


def _populate(
    rows: Sample,
    rows_of: Sequence[Indices],
    sizes: Sequence[Sequence[int]],
    groups: Indices | None,
    seed: int,
) -> list[SplitRows]:
    parts = split_by_site(rows_of, sizes, groups, seed)
    return [SplitRows(rows[learning], rows[test], rows[scored]) for learning, test, scored in parts]


def _with_actual_sizes(setting: Any, players: Sequence[SplitRows]) -> Any:
    """Groups are kept whole, so how many rows a player learns from can depend on the seed."""
    return replace(setting, rows=tuple(player.held for player in players))


def _count_groups(owners: Indices, groups: Indices | None) -> Indices:
    """How many groups each player has. With no groups, each row counts as one."""
    return np.bincount(owners if groups is None else np.unique([owners, groups], axis=1)[0])


def _size_requirement(things: str) -> str:
    return (
        f"Each player needs at least {MIN_ROWS_PER_PLAYER} {things}, to have some to learn from, "
        "to test on and to be scored on."
    )


def _describe_trivial_target(
    setting: Setting, rows: Sample, rows_of: Sequence[Indices]
) -> list[str]:
    is_wrong = rows.labels != np.bincount(rows.labels).argmax()
    if max(is_wrong[own].mean() for own in rows_of) > setting.epsilon:
        return []
    return [
        f"Always giving the commonest label errs on {is_wrong.mean():.1%} of the rows, which is "
        f"already within ε = {setting.epsilon:g} for every player. A protocol can meet this target "
        "without learning anything, so choose a lower ε."
    ]


def _describe_small_tests(
    setting: Setting, names: Sequence[str], test_sizes: Sequence[int]
) -> list[str]:
    # With fewer rows than this, even a test with no mistake could not rule out an error of ε.
    needed = math.log(setting.k / setting.delta) / setting.epsilon
    small = [name for name, size in zip(names, test_sizes, strict=True) if size < needed]
    if not small:
        return []
    return [
        f"Fewer than {np.ceil(needed):,.0f} rows are left to test on, and as few to be scored on, "
        f"at {some_of(small)}. Their errors are only rough estimates."
    ]
