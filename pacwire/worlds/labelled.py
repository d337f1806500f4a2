"""A user's labelled table as points, for every world that learns from one."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pacwire.errors import InputError, some_of
from pacwire.files.features import Feature, encode, infer_features, space_of
from pacwire.files.sites import ClassNames, Groups, class_names, group, usable_rows
from pacwire.files.table import read_table, require_applicable
from pacwire.files.text import Saved
from pacwire.files.values import Reading
from pacwire.learning import Classes, Sample, Vectors
from pacwire.learning.estimators import MOST_INDICATORS
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices
from pacwire.results.classifiers import TableClassifier
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.leakage import flattery, one_label_sites


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """`test` holds the rows of a separate test table. `wrap_model` wraps a learned classifier."""

    space: Vectors
    labels: Classes
    class_names: tuple[str, ...]
    rows: Sample
    players: Groups | None
    groups: Indices | None
    read: str
    test: Sample | None
    schema: bytes
    notes: list[str]
    digest: str
    wrap_model: Callable[[Any], TableClassifier]


def read_labelled(keys: TableKeys, player: str | None, test: Any = None) -> LabelledTable:
    labelled = _read(keys, player, test)
    pa.default_memory_pool().release_unused()  # the text is many times the size of the numbers
    return labelled


def _read(keys: TableKeys, player: str | None, test: Any) -> LabelledTable:
    source = digits() if keys.path is None else keys.path
    saved = Saved(keys.encoding, keys.separator)
    require_applicable(saved, source)
    table = read_table(source, [keys.label, *filter(None, [player])], saved)
    label = table.column(keys.label)
    player = player and table.column(player)
    if label == player:
        raise InputError(f"The label and the player must be two columns, not both {label!r}.")
    together = keys.group and table.column(keys.group)
    if together and (together == label or test is not None):
        raise InputError(
            "--group says how to set rows aside, so it cannot be the label or go with --test."
        )
    dropped = list(map(table.column, keys.drop))
    left_out = {label, player, together, *dropped}
    if not (columns := [name for name in table.rows if name not in left_out]):
        raise InputError(f"{table.name} has no column left to learn from.")
    table = usable_rows(table, label, player, keys.positive)
    classes = class_names(table, label, keys.positive)
    labels = label_space(len(classes.names))
    players = group(table.rows[player]) if player else None
    reading = Reading(table, keys.decimal, keys.day_first)
    features = infer_features(reading, columns, set(map(table.column, keys.categorical)))
    day_first = reading.order_of_dates([f.name for f in features if f.kind == "date"])
    rows = Sample(encode(features, reading), labels.cast(classes.numbered(table.rows[label])))

    notes = [*table.notes, *_remarks(features, players)]
    notes += flattery(table, features, rows, dropped, grouped=bool(together))
    if players:
        notes += one_label_sites(players, rows)
    roles = {"label": label, "site": player, "group": together}
    read = (
        f"Read {'the digits' if keys.path is None else table.name} as a table "
        f"({', '.join(f'{role}: {name}' for role, name in roles.items() if name)}): "
        f"{len(rows):,} rows, {len(features):,} features, {len(classes.names):,} classes."
    )
    digest = table.digest()
    test_rows = None
    if test is not None:
        held_out = read_table(test, [label], saved)
        held_out = usable_rows(held_out, held_out.column(label), None, keys.positive)
        test_rows, said = _test_rows(
            Reading(held_out, keys.decimal, day_first), label, features, classes
        )
        notes += said
        digest += held_out.digest()
    return LabelledTable(
        space=space_of(features),
        labels=labels,
        class_names=classes.names,
        rows=rows,
        players=players,
        groups=_groups(table.rows[together]) if together else None,
        read=read,
        test=test_rows,
        schema=_schema(features, classes),
        notes=notes,
        digest=digest,
        wrap_model=partial(
            TableClassifier,
            features,
            classes.names,
            player,
            keys.decimal,
            day_first,
            _encoding=keys.encoding,
        ),
    )


def digits() -> Any:
    """Alpaydin and Kaynak's (1998) handwritten digits, which come with scikit-learn."""
    from sklearn.datasets import load_digits

    return load_digits(as_frame=True).frame.rename(columns={"target": "digit"}).astype(int)


def _groups(names: pd.Series) -> Indices:
    """A row with no name is a group of its own."""
    return np.where(names == "", len(names) + np.arange(len(names)), group(names).of_row)


def _remarks(features: Sequence[Feature], players: Groups | None) -> Iterator[str]:
    if players and players.merged:
        yield f"Read {some_of(players.merged)} as other spellings of a player's name."
    if many := [f.name for f in features if len(f.levels) > MOST_INDICATORS + 1]:
        yield (
            f"Over {MOST_INDICATORS} categories in {some_of(many)}; most learners pool the "
            "rarer ones. Drop a column that only names rows, or give it as --group."
        )


def _test_rows(
    reading: Reading, label: str, features: Sequence[Feature], classes: ClassNames
) -> tuple[Sample, list[str]]:
    table = reading.table
    given = table.rows[table.column(label)]
    numbers = classes.numbered(given)
    notes = list(table.notes)
    if (unknown := numbers == len(classes.names)).any():
        strangers = some_of(sorted(set(given[unknown])))
        if unknown.mean() > 1 / 2:
            raise InputError(
                f"{table.name} has the classes {strangers}, and the table has "
                f"{some_of(classes.names)}. Spell them alike."
            )
        notes.append(f"No model can get {unknown.sum():,} test row(s) right: {strangers} is new.")
    return Sample(encode(features, reading), numbers), notes


def _schema(features: Sequence[Feature], classes: ClassNames) -> bytes:
    """What the sites must agree on before a row's numbers mean anything."""
    lines = [classes.names, *((feature.name, *feature.levels[1:]) for feature in features)]
    return zlib.compress("\n".join(map("\t".join, lines)).encode(), 9, wbits=-15)
