"""The sections of a report, for the results of one kind of world."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from pacwire.files.page import Picture, Section
from pacwire.reporting import plots
from pacwire.reporting.findings import MOST_PANELS
from pacwire.reporting.privacy_figure import PRIVACY_KEY, privacy_figure
from pacwire.reporting.slopes import slope_table
from pacwire.reporting.tables import (
    cost_table,
    disclosures_table,
    error_table,
    sites_table,
    summary_table,
)
from pacwire.results.comparison import Comparison
from pacwire.results.curve_figure import curve_figure, curve_title
from pacwire.results.frontier_figure import frontier_figure, has_series
from pacwire.results.objectives.lookup import objective_of
from pacwire.studies.grid import Sweep, flatten
from pacwire.studies.statistics import describe, panels
from pacwire.trials.variants import describe_options

MOST_PLAYERS = 50
MOST_NOTES = 20
NO_ROWS_IS_NOT_PRIVATE = (
    "Sending no rows does not make a protocol private: counts, quantiles, sums and models can all "
    "reveal something about a row. Only noisy sums carry a guarantee. The center may also pass on, "
    "in its own messages, what it has worked out from these."
)
MEANS = "Mean and standard deviation"
ABOUT_MEANS = (
    "Downlink counts a message once for each site that receives it. A cost to target is read from "
    "the test scores afterwards, so a protocol could not have known to stop there."
)
_SHOWN_ONLY_IF_SET = ("options.", "limits.", "privacy.")
# Setting the key on the left makes those on the right meaningless.
_REPLACES = {
    "world.player": ("world.players", "world.skew"),
    "world.like": ("world.expert", "world.noise"),
}


class ReportSections:
    """`prefix` starts each figure's file name, and `unit` is the cost to compare."""

    def __init__(self, sweep: Sweep, prefix: str, unit: str | None) -> None:
        self._unit = unit or sweep.comparisons[0].baseline["unit"]
        self._sweep = sweep
        self._objective = objective_of(sweep.comparisons[0])
        self._prefix = prefix
        self._frame = sweep.frame()
        self._order = list(self._frame["protocol"].unique())
        self._key = next(iter(sweep.varied), "protocol")
        points = list(zip(map(describe, sweep.settings), sweep.comparisons, strict=True))
        self._ends = points[:1] + points[1:][-1:]

    def all(self) -> Iterator[Section]:
        if self._objective.has_curves:
            yield from self._frontiers()
            yield self._curves()
        elif self._sweep.comparisons[0].advice is not None:
            yield Section("Summary", self._footnotes(), tables=[summary_table(self._sweep)])
        if self._frame["seed"].nunique() > 1:
            yield Section(MEANS, [ABOUT_MEANS], tables=[self._sweep.table(self._unit)])
        if len(sites := sites_table(self._sweep)):
            text = "Each site is scored on its own test rows. A dash means that it has too few."
            yield Section("Each site", [text], tables=[sites])
        if PRIVACY_KEY in self._sweep.varied:
            yield self._privacy()
        if len(disclosed := disclosures_table(self._sweep)):
            yield Section("What left each site", [NO_ROWS_IS_NOT_PRIVATE], tables=[disclosed])
        if self._frame["accuracy"].notna().any():
            yield self._accuracy()
        yield self._costs()
        if self._objective.has_epsilon_and_delta:
            yield self._failures()
            yield from self._checkpoints()
        if not self._objective.has_curves:
            yield Section("Error and direction", tables=[error_table(self._sweep)])
        yield self._phases()
        yield self._loads()
        yield self._settings()

    def _curves(self) -> Section:
        points = list(zip(self._sweep.settings, self._sweep.comparisons, strict=True))[:MOST_PANELS]
        caption = curve_title(self._sweep.comparisons[0], self._unit)
        pictures = [
            self._picture("curve", place, caption, describe(point), curve_figure(run, self._unit))
            for place, (point, run) in enumerate(points)
        ]
        text = (
            "A line is the mean over seeds, and its band their range. A mark shows where the "
            "protocol stopped, and a grey strip is the tolerance."
        )
        return Section(caption, [text, *self._footnotes()], pictures, [summary_table(self._sweep)])

    def _frontiers(self) -> Iterator[Section]:
        """If options were swept, a frontier for each setting of everything else."""
        problems: dict[str, list[tuple[dict[str, Any], Comparison]]] = {}
        for setting, run in zip(self._sweep.settings, self._sweep.comparisons, strict=True):
            options = {key: value for key, value in setting.items() if key.startswith("options.")}
            if options or has_series(run):
                at = describe({key: value for key, value in setting.items() if key not in options})
                problems.setdefault(at, []).append((options, run))
        caption = "Where each protocol ends, for each value of the swept options"
        pictures = [
            self._picture("frontier", place, caption, at, frontier_figure(runs, self._unit))
            for place, (at, runs) in enumerate(islice(problems.items(), MOST_PANELS))
        ]
        if pictures:
            text = "A mark is the mean over seeds, and its bar the standard deviation of the score."
            yield Section("Frontier", [text], pictures)

    def _privacy(self) -> Section:
        caption = "Score against the privacy budget"
        picture = self._picture("privacy", 0, caption, "", privacy_figure(self._sweep))
        text = "A smaller privacy ε is a stronger guarantee. Bars are the range over the seeds."
        return Section(caption, [text], [picture])

    def _footnotes(self) -> list[str]:
        comparisons = self._sweep.comparisons
        return list(
            dict.fromkeys(n for each in comparisons for n in self._objective.footnotes(each))
        )

    def _checkpoints(self) -> Iterator[Section]:
        at, first = self._ends[0]
        if len(curves := first.curves()):
            figure = plots.checkpoints(curves, self._order, self._unit)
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
        return Section("Accuracy", ["These accuracies are measured, not guaranteed."], [picture])

    def _costs(self) -> Section:
        main = self._unit
        counts_draws = self._sweep.comparisons[0].baseline["unit"] == "examples_drawn"
        units = [main, "examples_sent", "total_bits"] if counts_draws else [main]
        pictures = [
            self._picture(
                "cost" if unit == main else unit,
                place,
                f"Mean {plots.words(unit)}",
                at,
                plots.costs(rows, self._key, self._order),
            )
            for unit in dict.fromkeys(units)
            for place, (at, rows) in self._panels(unit)
            if unit == main or (rows["cost"] > 0).any()
        ]
        text = (
            "Bars are 95% intervals, given from three trials or more. A trial that was cut short "
            "with no model is left out, unless all were."
        )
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
            self._picture("phases", i, "Mean cost of each phase", at, plots.phases(run, self._unit))
            for i, (at, run) in enumerate(self._ends)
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
        hidden = (*_SHOWN_ONLY_IF_SET, *replaced)
        rows = [
            (key, "varied" if key in self._sweep.varied else str(value))
            for key, value in flatten(comparisons[0].scenario)
            if key in (*chosen, *self._sweep.varied) or (value and not key.startswith(hidden))
        ]
        variants = {r.protocol: r.variant for c in comparisons for r in c.results if r.variant}
        rows += [
            (name, f"{each['protocol']}({describe_options(each['options'])})")
            for name, each in variants.items()
        ]
        table = pd.DataFrame(rows, columns=["setting", "value"])
        return Section(
            "Settings", [*notes[:MOST_NOTES], "Other options are at their defaults."], (), [table]
        )
