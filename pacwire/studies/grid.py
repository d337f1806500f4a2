"""The results of many settings, as tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.export import as_csv, records
from pacwire.files.writing import Location, write_new
from pacwire.protocol.ledger import UNITS
from pacwire.results.comparison import Comparison
from pacwire.results.result import FORMAT, ROW, row_of
from pacwire.results.store import Store
from pacwire.results.unlisted import is_our_table
from pacwire.studies import statistics


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """A comparison for each point of a grid.

    Where a method takes a `unit`, it is a field of `Cost`. The default is examples drawn for
    collaborators, labels for crowds, and total bits for sites. docs/sweeps.md describes each table.
    """

    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """For each comparison, the values of the keys that tell it from the others."""
        values = [_flat(c.scenario, c) for c in self.comparisons]
        # Defaults are left out, since an older release knew fewer keys.
        chosen = [_flat(c.chosen or c.scenario, c) for c in self.comparisons]
        keys = dict.fromkeys(
            k for each in values for k in each if k not in ("protocols", "description")
        )
        rows = [[json.dumps(each.get(key)) for key in keys] for each in chosen]
        texts = pd.DataFrame(rows, columns=list(keys))
        counts = texts.nunique()
        varied: list[str] = []
        told_apart = 1
        # A key that only follows others, as a default can, is left out.
        for key in sorted(keys, key=lambda key: (key == "inputs", -counts[key])):
            if (count := len(texts[[*varied, key]].drop_duplicates())) > told_apart:
                varied.append(key)
                told_apart = count
        return [{key: each.get(key) for key in varied} for each in values]

    @property
    def varied(self) -> list[str]:
        """Those keys, the one with the most values first."""
        return list(self.settings[0])

    def frame(self) -> pd.DataFrame:
        """A row for each trial: the varied keys, the outcome, and its costs with any prediction."""
        return pd.DataFrame(
            point | row_of(result) for point, each in self._points() for result in each.results
        )

    def curves(self) -> pd.DataFrame:
        """A row for each checkpoint of each trial: the varied keys, its costs so far and error."""
        return pd.DataFrame(
            point | row for point, each in self._points() for row in records(each.curves())
        )

    def __repr__(self) -> str:
        trials = sum(len(each.results) for each in self.comparisons)
        over = f" over {', '.join(self.varied)}" if self.comparisons and self.varied else ""
        return f"<Sweep: {trials:,} trial(s) at {len(self.comparisons):,} point(s){over}>"

    def _repr_html_(self) -> str:
        return str(self.summary().dropna(axis=1, how="all").to_html(index=False, max_rows=40))

    def players(self) -> pd.DataFrame:
        """A row for each collaborator, or each of a crowd's busiest workers, in each trial."""
        return pd.DataFrame(
            point | {"protocol": result.protocol, "seed": result.seed} | player
            for point, comparison in self._points()
            for result in comparison.results
            for player in (
                *map(vars, result.players),
                *({"name": name, "labels": labels} for name, labels in result.load.items()),
            )
        )

    def summary(self, unit: str | None = None) -> pd.DataFrame:
        """For each point and protocol: the mean cost and the failure rate, with 95% intervals."""
        rows = (
            point | row
            for point, comparison in self._points()
            for row in statistics.estimates(comparison, self._unit(unit, comparison))
        )
        return pd.DataFrame(rows)

    def slopes(self, unit: str | None = None) -> pd.DataFrame:
        """Fitted log-log slopes of cost against each numeric key, beside the theory's."""
        return statistics.slopes(self.summary(unit), self.varied)

    def crossings(self, unit: str | None = None) -> pd.DataFrame:
        """Where one protocol becomes cheaper than another, by interpolation."""
        return statistics.crossings(self.summary(unit), self.varied)

    def to_csv(self, path: Location) -> None:
        """Write `frame` as CSV that a spreadsheet will not run. It replaces only its like."""
        table = as_csv(self.frame())
        write_new(
            {path: table},
            lambda old: is_our_table("results.csv", old.read_bytes()) or not old.stat().st_size,
        )

    def to_dict(self, unit: str | None = None) -> dict[str, Any]:
        """The document that `--json` prints. Each result's `settings` override `scenario`."""
        tables = {name: getattr(self, name)(unit) for name in ("summary", "slopes", "crossings")}
        return {
            "format": FORMAT,
            "scenario": self.comparisons[0].scenario,
            "varied": self.varied,
            "notes": self.notes,
            **{name: records(table) for name, table in tables.items()},
            "results": [
                ROW.dump_python(result, mode="json") | {"settings": point}
                for point, comparison in zip(self.settings, self.comparisons, strict=True)
                for result in comparison.results
            ],
        }

    def _points(self) -> Iterator[tuple[dict[str, Any], Comparison]]:
        """Lists become text, so that every value fits in a cell."""
        for point, comparison in zip(self.settings, self.comparisons, strict=True):
            plain = {
                k: v if isinstance(v, int | float | str) else json.dumps(v)
                for k, v in point.items()
            }
            yield plain, comparison

    @staticmethod
    def _unit(unit: str | None, comparison: Comparison) -> str:
        return check_unit(unit) or str(comparison.baseline["unit"])


def _flat(settings: dict[str, Any], comparison: Comparison) -> dict[str, Any]:
    return dict(flatten(settings)) | {"inputs": comparison.inputs[:8]}


def check_unit(unit: str | None) -> str | None:
    if unit is not None and unit not in UNITS:
        raise InputError(f"Unknown unit {unit!r}. {suggest(unit, UNITS)}")
    return unit


def load(out: Location) -> Sweep:
    """Every result kept in a folder or at a URI. A damaged file is named in `notes`."""
    store = Store(out)
    if not (found := Sweep(store.comparisons(), store.damaged)).comparisons:
        raise InputError(" ".join([f"{store.folder.name} holds no results.", *store.damaged[:1]]))
    order = sorted(range(len(found.comparisons)), key=lambda i: _order(found.settings[i].values()))
    return Sweep([found.comparisons[i] for i in order], found.notes)


def _order(values: Any) -> list[tuple[float, str]]:
    return [(value, "") if isinstance(value, int | float) else (0, str(value)) for value in values]


def flatten(scenario: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in scenario.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", each) for inner, each in flatten(value))
        else:
            yield key, value
