"""What a site does when the driver asks. Each function returns only what may leave the site.

A site keeps what it has read. If its actor dies, the next call reads the table again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from pacwire.center.federated.steps.column_agreement import OWN_COLUMNS
from pacwire.errors import count_of
from pacwire.files.schema_file import SchemaFile
from pacwire.learning import Sample
from pacwire.protocol import Setting
from pacwire.randomness import key
from pacwire.runtime.site_host import SiteHost, SplitSite
from pacwire.runtime.sites import SiteError, SiteState
from pacwire.worlds.copies import Hashes, has_copies, hash_rows, join_groups
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.leakage import describe_leaks
from pacwire.worlds.site_files import agreement
from pacwire.worlds.site_files.own_table import EncodedRows, OwnTable, schema_of
from pacwire.worlds.sites import TEST_SHARE

T = TypeVar("T")
FEWEST_ROWS = 10  # sums over fewer would hardly hide them
ROWS_TO_FIND_LEAKS = 20_000


@dataclass(frozen=True)
class ReadingRules:
    """How every site reads its table: by the declared or agreed `columns`, once those are known."""

    keys: TableKeys
    columns: SchemaFile | None
    is_private: bool

    @property
    def declared(self) -> SchemaFile | None:
        return None if isinstance(self.columns, agreement.AgreedColumns) else self.columns

    @property
    def identity(self) -> str:
        return repr([self.keys, self.columns and self.columns.digest(), self.is_private])


class SiteFacts(NamedTuple):
    """What a site tells the driver of its table. Under a privacy budget, only its `memory`."""

    memory: float
    digest: str = ""
    class_counts: tuple[int, ...] = ()
    absent_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class HeldRows(NamedTuple):
    """`ids` tell the rows apart. Rows with equal `units` stay on one side of the split."""

    rows: Sample
    ids: Hashes
    units: Hashes
    facts: SiteFacts


def describe_columns(rules: ReadingRules, state: SiteState) -> bytes:
    def describe() -> bytes:
        return agreement.to_bytes(_open(rules, state).describe())

    return _cached(state, "description", repr(rules.keys), describe)


def report_facts(rules: ReadingRules, state: SiteState) -> SiteFacts:
    return _held(rules, state).facts


def count_training_rows(rules: ReadingRules, seed: int, state: SiteState) -> int:
    return len(_split(rules, seed, state).training)


def make_host(
    rules: ReadingRules, digest: str, setting: Setting, site: int, seed: int, state: SiteState
) -> SiteHost:
    memory = {} if rules.declared else {OWN_COLUMNS: describe_columns(rules, state)}
    if _held(rules, state).facts.digest != digest:
        raise SiteError("its table has changed during the run. Run again.")
    return SiteHost(setting, site, _split(rules, seed, state), seed, memory)


def _cached(state: SiteState, slot: str, identity: str, make: Callable[[], T]) -> T:
    """Each slot keeps only its latest value, which may be as large as the table."""
    if state.cache.get(slot, [None])[0] != identity:
        state.cache.pop(slot, None)
        state.cache[slot] = identity, make()
    value: T = state.cache[slot][1]
    return value


def _open(rules: ReadingRules, state: SiteState) -> OwnTable:
    def read() -> OwnTable:
        return OwnTable(state.entry, rules.keys, rules.declared, state.memory)

    identity = repr([rules.keys, rules.declared and rules.declared.digest()])
    return _cached(state, "table", identity, read)


def _held(rules: ReadingRules, state: SiteState) -> HeldRows:
    held = _cached(state, "rows", rules.identity, lambda: _encode(rules, state))
    if state.cache.pop("table", None):  # the text is many times the size of the numbers
        pa.default_memory_pool().release_unused()
    return held


def _encode(rules: ReadingRules, state: SiteState) -> HeldRows:
    assert rules.columns is not None
    keys, table = rules.keys, _open(rules, state)
    schema = schema_of(rules.columns, keys)
    encoded = table.encode(rules.columns, schema)
    rows, notes = encoded.rows, encoded.notes
    if rules.is_private:
        ids, units = _identify(encoded, group_copies=bool(keys.group_copies and not keys.group))
        return HeldRows(rows, ids, units, SiteFacts(state.memory))

    if len(rows) < FEWEST_ROWS:
        raise SiteError(
            f"it has {count_of(len(rows), 'labelled row')}, and sums over fewer than {FEWEST_ROWS} "
            "would give them away. Leave the site out."
        )
    group_copies = has_copies(rows) if keys.group_copies is None else keys.group_copies
    if group_copies:
        notes.append("copies of a row are kept on one side of the split.")
    ids, units = _identify(encoded, group_copies=group_copies)
    some = rows[ids.argsort()[:ROWS_TO_FIND_LEAKS]]
    entries = {feature: some.points[:, [j]] for j, feature in enumerate(schema.features)}
    notes += describe_leaks(entries, some.labels.astype(np.int64))
    named = [*keys.drop, *keys.categorical, *keys.keep]
    facts = SiteFacts(
        memory=state.memory,
        digest=table.digest(),
        class_counts=tuple(np.bincount(rows.labels, minlength=len(schema.label.classes)).tolist()),
        absent_columns=tuple(name for name in named if not table.has_column(name)),
        notes=tuple(notes),
    )
    return HeldRows(rows, ids, units, facts)


def _identify(encoded: EncodedRows, *, group_copies: bool) -> tuple[Hashes, Hashes]:
    """Each row's id and unit. An id is a hash of the row, and of how many copies came before it."""
    content = hash_rows(encoded.rows.points)
    labelled = _rehash(content, encoded.rows.labels.astype(np.uint64))
    if encoded.groups is not None:
        labelled = _rehash(labelled, encoded.groups)
    ids = _rehash(labelled, pd.Series(labelled).groupby(labelled).cumcount().to_numpy(np.uint64))
    if encoded.groups is None:
        return ids, content if group_copies else ids
    units = np.where(encoded.groups == 0, ids, encoded.groups)
    if group_copies:
        joined = join_groups(pd.factorize(units)[0], pd.factorize(content)[0])
        units = pd.Series(units).groupby(joined).transform("min").to_numpy()
    return ids, units


def _rehash(hashes: Hashes, salt: Hashes | np.uint64) -> Hashes:
    return np.asarray(pd.util.hash_array(pd.util.hash_array(hashes) + salt))


def _split(rules: ReadingRules, seed: int, state: SiteState) -> SplitSite:
    """A row's side follows from its own hash and the seed.

    So the order of the file does not matter, and adding a row moves no other across the split.
    Differential privacy relies on that.
    """

    def split() -> SplitSite:
        rows, ids, units, _ = _held(rules, state)
        order = _rehash(ids, np.uint64(key(seed, "order"))).argsort()
        lots = _rehash(units, np.uint64(key(seed, "split")))[order]
        is_test = lots < np.uint64(TEST_SHARE * 2**64)
        return SplitSite(rows[order[~is_test]], rows[order[is_test]], lots[is_test])

    return _cached(state, "split", f"{rules.identity} {seed}", split)
