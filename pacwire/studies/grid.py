"""The results of a scenario at many configurations, as tables."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from pacwire.errors import InputError, count_of
from pacwire.files.export import records
from pacwire.files.latex import as_latex
from pacwire.files.writing import Location
from pacwire.results.comparison import Comparison
from pacwire.results.csv_file import write_trials_csv
from pacwire.results.mean_table import mean_tables
from pacwire.results.result import FORMAT, ROW, PlayerResult, row_of
from pacwire.results.store import Store
from pacwire.results.units import check_unit
from pacwire.studies import statistics
from pacwire.studies.axes import axis_of, axis_values
from pacwire.studies.order import in_order
from pacwire.studies.theory import THEOREM_KEYS, theory_columns

_NOT_SETTINGS = ("protocols", "description")
_SLOPE_COLUMNS = ["key", "at", "protocol", "slope", "low", "high", "theory", "theorem", "against"]
_DIGEST_SHOWN = 8  # characters of the input files' digest


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The results of a scenario at several configurations, with tables that summarise them.

    Where a method takes a `unit`, it is `uplink`, `downlink` or a field of `Cost`. The default is
    examples drawn for simulated collaborators, link bits for sites that hold a table, and labels
    for crowds. docs/sweeps.md describes each table.

    Attributes:
        comparisons: The results at each configuration, in the order in which they were given.
        notes: Messages about the stored trials, such as how many were reused.

    Example:
        >>> vary = {"world.groups": [[3, 1], [15, 1]]}
        >>> found = pacwire.sweep("blocks", vary, protocols="local", backend="inprocess")
        >>> found.summary()[["k", "cost"]].to_numpy().tolist()
        [[4.0, 166652.0], [16.0, 667056.0]]
        >>> found.slopes()[["against", "slope"]].round(2).to_numpy().tolist()
        [['k', 1.0]]
    """

    comparisons: list[Comparison]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """For each comparison, the values of the keys that tell it from the others."""
        values = [_flat_with_inputs(each.scenario, each) for each in self.comparisons]
        keys = list(dict.fromkeys(k for own in values for k in own if k not in _NOT_SETTINGS))
        # Defaults are not compared, because results from an older release have fewer keys.
        chosen = [_flat_with_inputs(c.chosen or c.scenario, c) for c in self.comparisons]
        texts = [[json.dumps(own.get(key)) for key in keys] for own in chosen]
        varied = _distinguishing_columns(pd.DataFrame(texts, columns=keys))
        return [{key: own.get(key) for key in varied} for own in values]

    @property
    def varied(self) -> list[str]:
        """The keys that were varied, starting with the one that has the most values."""
        return list(self.settings[0])

    def __repr__(self) -> str:
        trials = count_of(sum(len(each.results) for each in self.comparisons), "trial")
        over = f" of {', '.join(self.varied)}" if self.comparisons and self.varied else ""
        return f"<Sweep: {trials} at {count_of(len(self.comparisons), 'configuration')}{over}>"

    def _repr_html_(self) -> str:
        return str(self.summary().dropna(axis=1, how="all").to_html(index=False, max_rows=40))

    def frame(self) -> pd.DataFrame:
        """Return a row for each trial, with the varied keys, the outcome and the costs."""
        return _table(
            cells | row_of(result) for cells, each in self._labelled() for result in each.results
        )

    def curves(self) -> pd.DataFrame:
        """Return a row for each checkpoint of each trial, with its error and the costs so far."""
        return _table(
            cells | row for cells, each in self._labelled() for row in records(each.curves())
        )

    def players(self) -> pd.DataFrame:
        """Return a row for each collaborator, or each of the busiest workers, in each trial."""
        return _table(
            cells | {"protocol": result.protocol, "seed": result.seed} | player
            for cells, comparison in self._labelled()
            for result in comparison.results
            for player in (
                *map(_player_row, result.players),
                *({"name": name, "labels": labels} for name, labels in result.load.items()),
            )
        )

    def summary(self, unit: str | None = None) -> pd.DataFrame:
        """Summarise the trials of each protocol at each configuration.

        Args:
            unit: The cost to summarise.

        Returns:
            The mean cost and the failure rate with their 95% intervals, and what theory says.
        """
        rows = []
        for setting, (cells, comparison) in zip(self.settings, self._labelled(), strict=True):
            own_unit = check_unit(unit) or str(comparison.baseline["unit"])
            axes = axis_values(setting, comparison)
            for estimate in statistics.estimates(comparison, own_unit):
                theory = theory_columns(comparison, estimate["protocol"], own_unit)
                rows.append(cells | estimate | axes | theory)
        return pd.DataFrame(rows)

    def slopes(self, unit: str | None = None) -> pd.DataFrame:
        """Fit a straight line to the logarithms of the cost and of each varied quantity.

        Args:
            unit: The cost to fit.

        Returns:
            A row for each `key` and protocol. It has the `slope`, with its 95% interval from `low`
            to `high`, the slope of our forecast (`theory`), and that of the `theorem`. `against`
            names the quantity: k, 1/(1 − 2η), or the key itself.
        """
        summary = self.summary(unit)
        tables = [self._slopes_against(key, summary) for key in self.varied]
        rows = [row for table in tables for row in table.to_dict("records")]
        return pd.DataFrame(rows, columns=_SLOPE_COLUMNS)

    def _slopes_against(self, key: str, summary: pd.DataFrame) -> pd.DataFrame:
        axis = axis_of(summary, key)
        on_axis = summary.assign(**{key: summary[axis]})
        table = statistics.slopes(on_axis, self.varied)
        if key in THEOREM_KEYS:
            theorems = statistics.slopes(on_axis.assign(predicted=summary["theorem"]), self.varied)
            table["theorem"] = theorems["theory"]
        return table[table["key"] == key].assign(against=axis)

    def crossings(self, unit: str | None = None) -> pd.DataFrame:
        """Find where one protocol becomes cheaper than another, by interpolation.

        Args:
            unit: The cost to compare.

        Returns:
            A row for each crossing. A key whose values are lists is replaced by k or 1/(1 − 2η).
        """
        summary = self.summary(unit)
        numeric = statistics.is_numeric
        keys = [key if numeric(summary[key]) else axis_of(summary, key) for key in self.varied]
        return statistics.crossings(summary, keys)

    def table(self, unit: str | None = None) -> pd.DataFrame:
        """Tabulate scores and costs as mean ± standard deviation, as `Comparison.table` does.

        Args:
            unit: The cost in which to give the way to the target.

        Returns:
            A row of text for each protocol at each configuration.
        """
        tables = mean_tables(self.comparisons, check_unit(unit))
        return pd.DataFrame(
            {key: statistics.shown(value) for key, value in setting.items()} | row
            for setting, rows in zip(self.settings, tables, strict=True)
            for row in rows
        ).fillna("–")

    def to_latex(self, unit: str | None = None) -> str:
        """Give `table(unit)` as LaTeX, with the names escaped.

        Args:
            unit: As for `table`.

        Returns:
            A `tabular` environment.
        """
        return as_latex(self.table(unit)).decode()

    def frontier(self, unit: str | None = None) -> Any:
        """Draw a line for each protocol, through where it ended with each value of the options.

        Args:
            unit: The cost on the horizontal axis.

        Returns:
            A matplotlib figure of means over the seeds, with the standard deviation of the score.
        """
        from pacwire.results.frontier_figure import frontier_figure

        if others := [key for key in self.varied if not key.startswith("options.")]:
            raise InputError(
                f"A frontier compares options on one problem, and this sweep varies {others[0]} "
                "too. pacwire.figures draws a frontier for each of its values."
            )
        runs = list(zip(self.settings, self.comparisons, strict=True))
        return frontier_figure(runs, check_unit(unit))

    def to_csv(self, path: Location) -> None:
        """Write `frame()` as CSV, with any text that looks like a formula made harmless.

        Args:
            path: A new file, or one that this method wrote before.
        """
        write_trials_csv(self.frame(), path)

    def to_dict(self, unit: str | None = None) -> dict[str, Any]:
        """Give the document that `--json` prints.

        Args:
            unit: The cost for the summary, the slopes and the crossings.

        Returns:
            Those tables, the first `scenario`, any `advice`, and the `results`. The `settings` of
            a result or a piece of advice say how its scenario differs from the first.
        """
        tables = {name: getattr(self, name)(unit) for name in ("summary", "slopes", "crossings")}
        return {
            "format": FORMAT,
            "scenario": self.comparisons[0].scenario,
            "varied": self.varied,
            "notes": self.notes,
            **{name: records(table) for name, table in tables.items()},
            "advice": [
                {"settings": setting, **advice}
                for setting, comparison in zip(self.settings, self.comparisons, strict=True)
                if (advice := comparison.advice)
            ],
            "results": [
                ROW.dump_python(result, mode="json") | {"settings": setting}
                for setting, comparison in zip(self.settings, self.comparisons, strict=True)
                for result in comparison.results
            ],
        }

    def _labelled(self) -> Iterator[tuple[dict[str, Any], Comparison]]:
        """Each comparison, with its settings as cells of a table. A list becomes text."""
        for setting, comparison in zip(self.settings, self.comparisons, strict=True):
            cells = {
                key: value if isinstance(value, int | float | str) else json.dumps(value)
                for key, value in setting.items()
            }
            yield cells, comparison


def _player_row(player: PlayerResult) -> dict[str, Any]:
    disclosed = (f"{content} to {whom}" for content, whom in (player.disclosed or {}).items())
    return vars(player) | {"disclosed": "; ".join(disclosed)}


def _table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A DataFrame in which a column of counts stays whole even if it has blanks."""
    listed = list(rows)
    table = pd.DataFrame(listed)
    floats = table.select_dtypes("float")
    counts = [name for name in floats if not any(isinstance(r.get(name), float) for r in listed)]
    return table.astype(dict.fromkeys(counts, "Int64"))


def _distinguishing_columns(table: pd.DataFrame) -> list[str]:
    """Enough columns to tell the rows apart. One that only follows the others is left out."""
    counts = table.nunique()
    columns: list[str] = []
    distinct_rows = 1
    for column in sorted(table, key=lambda column: (column == "inputs", -counts[column])):
        if (count := len(table[[*columns, column]].drop_duplicates())) > distinct_rows:
            columns.append(column)
            distinct_rows = count
    return columns


def _flat_with_inputs(settings: dict[str, Any], comparison: Comparison) -> dict[str, Any]:
    return dict(flatten(settings)) | {"inputs": comparison.inputs[:_DIGEST_SHOWN]}


def flatten(scenario: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each value of a nested scenario, with its dotted key."""
    for key, value in scenario.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", each) for inner, each in flatten(value))
        else:
            yield key, value


def load(out: Location) -> Sweep:
    """Read all the results that are stored in a folder.

    Args:
        out: The folder or URI that a run or a sweep was given as `out`.

    Returns:
        The results, in the order in which the sweep's values were given. A damaged file is left
        out, and named in `notes`.

    Example:
        >>> vary = {"epsilon": [0.2, 0.1]}
        >>> _ = pacwire.sweep("blocks", vary, protocols="local", out="runs", backend="inprocess")
        >>> pacwire.load("runs").settings
        [{'epsilon': 0.2}, {'epsilon': 0.1}]
    """
    store = Store(out)
    comparisons = store.comparisons()
    if not comparisons:
        raise InputError(" ".join([f"{store.folder.name} holds no results.", *store.damaged[:1]]))
    points = [comparison.point for comparison in comparisons]
    order = in_order(store.folder, points, Sweep(comparisons).settings)
    return Sweep([comparisons[i] for i in order], store.damaged)
