"""The report on stored results."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from pacwire.files.export import as_csv
from pacwire.files.figures import styled
from pacwire.files.folder import Folder
from pacwire.files.page import Picture, Section
from pacwire.files.writing import Location
from pacwire.reporting import plots
from pacwire.reporting.findings import MOST_PANELS, findings
from pacwire.reporting.page import report_files, write_page
from pacwire.reporting.tables import cost_table, error_table, has_curves, slope_table
from pacwire.results.comparison import Comparison
from pacwire.results.curve_figure import curve_figure
from pacwire.results.standings import THINGS
from pacwire.studies.grid import Sweep, check_unit, flatten, load
from pacwire.studies.statistics import describe, panels

MOST_PLAYERS = 50
_DEFAULTED = ("options.", "limits.")  # shown only where they were set
_REPLACES = {
    "world.player": ("world.players", "world.skew"),
    "world.like": ("world.expert", "world.noise"),
}


def report(out: Location, unit: str | None = None) -> str:
    """Write report.html, figures and CSV files beside stored results. Returns the page's path.

    `unit` is the cost that protocols are ranked by, if not the usual one. A file of the user's
    is never replaced: ours then takes another name.
    """
    return write_report(load(out), out, unit)[0]


def figures(found: Sweep | Comparison, unit: str | None = None) -> dict[str, Any]:
    """The report's figures by name, as matplotlib figures that a notebook shows."""
    check_unit(unit)
    _, sections = _contents(found if isinstance(found, Sweep) else Sweep([found]), unit)
    return {picture.name: picture.figure for each in sections for picture in each.pictures}


def write_report(
    stored: Sweep, out: Location, unit: str | None
) -> tuple[str, list[str], list[str]]:
    """The page's address, its findings, and notes on files that were left alone."""
    check_unit(unit)
    files = report_files(Folder(out))
    sentences, sections = _contents(stored, unit)
    tables = {
        "results": stored.frame(),
        "summary": stored.summary(unit),
        "players": stored.players(),
    }
    if len(curves := stored.curves()):
        tables["curves"] = curves
    for name, table in tables.items():
        files.add(f"{name}.csv", as_csv(table))
    read = dict.fromkeys(each.read for each in stored.comparisons if each.read)
    title = f"pacwire: {', '.join(_by_world(stored))}"
    page = write_page(files, title, [*read, *sentences, *stored.notes], sections)
    return page, sentences, files.notes


def _by_world(stored: Sweep) -> dict[str, Sweep]:
    worlds: dict[str, list[Comparison]] = {}
    for comparison in stored.comparisons:
        worlds.setdefault(comparison.scenario["world"]["kind"], []).append(comparison)
    return {kind: Sweep(comparisons) for kind, comparisons in worlds.items()}


def _contents(stored: Sweep, unit: str | None) -> tuple[list[str], list[Section]]:
    sentences: list[str] = []
    sections: list[Section] = []
    worlds = _by_world(stored)
    for kind, part in worlds.items():
        label, prefix = (f"{kind}: ", f"{kind}-") if len(worlds) > 1 else ("", "")
        sentences += [label + sentence for sentence in findings(part, unit)]
        with styled():
            sections += _Sections(part, prefix, unit).all()
    return sentences, sections


class _Sections:
    """The sections for one kind of world."""

    def __init__(self, sweep: Sweep, prefix: str, unit: str | None) -> None:
        self._unit = unit or sweep.comparisons[0].baseline["unit"]
        self._sweep = sweep
        self._prefix = prefix
        self._frame = sweep.frame()
        self._order = list(self._frame["protocol"].unique())
        self._key = next(iter(sweep.varied), "protocol")
        points = list(zip(map(describe, sweep.settings), sweep.comparisons, strict=True))
        self._ends = points[:1] + points[1:][-1:]

    def all(self) -> Iterator[Section]:
        if has_curves(self._sweep):
            yield self._curves()
        if self._frame["accuracy"].notna().any():
            yield self._accuracy()
        yield self._costs()
        if self._sweep.comparisons[0].results[0].aim not in ("labels", "excess"):
            yield self._failures()
            yield from self._checkpoints()
        if not has_curves(self._sweep) or self._frame["seed"].nunique() > 1:
            yield Section("Error and direction", tables=[error_table(self._sweep)])
        yield self._phases()
        yield self._loads()
        yield self._settings()

    def _curves(self) -> Section:
        points = list(zip(self._sweep.settings, self._sweep.comparisons, strict=True))[:MOST_PANELS]
        caption = f"Error against {THINGS[self._sweep.comparisons[0].baseline['unit']]}"
        pictures = [
            self._picture("curve", place, caption, describe(point), curve_figure(comparison))
            for place, (point, comparison) in enumerate(points)
        ]
        text = (
            "A line is the mean over seeds, and its band their range. A mark shows where the "
            "protocol stopped, and the grey strip is the tolerance."
        )
        return Section(caption, [text], pictures, [cost_table(self._sweep)])

    def _checkpoints(self) -> Iterator[Section]:
        at, first = self._ends[0]
        if len(curves := first.curves()):
            figure = plots.checkpoints(curves, self._order)
            picture = self._picture("curve", 0, "Error at each checkpoint", at, figure)
            yield Section("Checkpoints", ["curves.csv has every trial."], [picture])

    def _picture(self, name: str, place: int, caption: str, at: str, figure: Any) -> Picture:
        name = self._prefix + name.replace("_", "-") + (f"-{place + 1}" if place else "")
        return Picture(name, f"{caption}, at {at}" if at else caption, figure)

    def _panels(self, unit: str | None) -> Iterator[tuple[int, tuple[str, pd.DataFrame]]]:
        found = panels(self._sweep.summary(unit), self._sweep.varied, self._key)
        return enumerate(islice(found, MOST_PANELS))

    def _accuracy(self) -> Section:
        groups = self._frame.groupby([*self._sweep.varied, "protocol"], sort=False)
        means = groups[["labels", "accuracy"]].mean().reset_index()
        caption = "Accuracy against labels bought: a mark for each setting"
        picture = self._picture("accuracy", 0, caption, "", plots.accuracy(means, self._order))
        return Section("Accuracy", ["PAC guarantees do not cover recorded crowds."], [picture])

    def _costs(self) -> Section:
        main = self._unit
        crowd = self._sweep.comparisons[0].baseline["unit"] == "labels"
        pictures = [
            self._picture(
                "cost" if unit == main else unit,
                place,
                f"Mean {plots.words(unit)}",
                at,
                plots.costs(rows, self._key, self._order),
            )
            for unit in dict.fromkeys(
                [main]
                if crowd or has_curves(self._sweep)
                else [main, "examples_sent", "total_bits"]
            )
            for place, (at, rows) in self._panels(unit)
            if unit == main or (rows["cost"] > 0).any()
        ]
        text = "Bars are 95% intervals. A trial that was cut short is left out, unless all were."
        return Section(
            "Cost",
            [text],
            pictures,
            [cost_table(self._sweep, main), slope_table(self._sweep, main)],
        )

    def _failures(self) -> Section:
        pictures = [
            self._picture(
                "failures", i, "Failure rate", at, plots.failures(rows, self._key, self._order)
            )
            for i, (at, rows) in self._panels(None)
        ]
        text = (
            "Bars are Clopper–Pearson 95% intervals. Showing that a rate is below δ takes about "
            "3.7/δ trials with no failure; with fewer, the table says unsure."
        )
        return Section("Failure rate", [text], pictures)

    def _phases(self) -> Section:
        pictures = [
            self._picture("phases", place, "Mean cost of each phase", at, plots.phases(comparison))
            for place, (at, comparison) in enumerate(self._ends)
        ]
        return Section("Cost by phase", pictures=pictures)

    def _loads(self) -> Section:
        at, first = self._ends[0]
        figure = plots.load_per_player(first, self._order)
        picture = self._picture("load", 0, "Load per player in the first trial", at, figure)
        loads = pd.DataFrame({n: plots.loads(first.of(n)[0]) for n in first.scenario["protocols"]})
        busiest = loads.loc[loads.sum(axis=1).nlargest(MOST_PLAYERS).index]
        table = busiest.map(lambda load: "–" if pd.isna(load) else f"{load:,.0f}")
        table.insert(0, "busiest players", table.index, allow_duplicates=True)
        return Section("Load per player", ["players.csv has every trial."], [picture], [table])

    def _settings(self) -> Section:
        comparisons = self._sweep.comparisons
        own = (f"{r.protocol}: {note}" for c in comparisons for r in c.results for note in r.notes)
        notes = list(dict.fromkeys([*(note for c in comparisons for note in c.notes), *own]))
        chosen = dict(flatten(comparisons[0].chosen or comparisons[0].scenario))
        replaced = (key for own, keys in _REPLACES.items() if own in chosen for key in keys)
        idle = (*_DEFAULTED, *replaced)
        rows = [
            (key, "varied" if key in self._sweep.varied else str(value))
            for key, value in flatten(comparisons[0].scenario)
            if key in (*chosen, *self._sweep.varied) or (value and not key.startswith(idle))
        ]
        table = pd.DataFrame(rows, columns=["setting", "value"])
        return Section(
            "Settings", [*notes[:20], "Other options are at their defaults."], (), [table]
        )
