"""The objective of `tradeoff --sites`: do better than each site alone, on the fewest link bits.

Nobody holds all the rows, so the target is the best model of the run and not a pooled one.
"""

from collections.abc import Iterator
from typing import ClassVar

from pacwire.errors import count_of
from pacwire.learning.metrics import METRICS
from pacwire.results.curves import ROUNDING
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns
from pacwire.results.objectives.sites import SitesObjective
from pacwire.results.objectives.table_run import GUESSING, LOCAL, TableRun, has_model
from pacwire.results.summary import ProtocolSummary, mean_over_seeds, summarise


class SiteFilesObjective(SitesObjective):
    rivals: ClassVar[tuple[str, ...]] = (LOCAL,)
    reference: ClassVar[str] = "the best model in this run"

    def table_run(self, run: Results) -> TableRun:
        tolerance = run.scenario["epsilon"]
        metric = METRICS[next((r.metric for r in run.results if r.metric), "error")]
        scores = [_score(each) for each in summarise(run, with_rivals=True) if has_model(each)]
        best = min((metric.loss(each) for each in scores if each is not None), default=0.0)

        def is_within(score: float | None) -> bool:
            return score is not None and metric.loss(score) <= best + tolerance + ROUNDING

        return TableRun(
            run,
            tolerance,
            cost_of=lambda summary: self.cost_of(run, summary),
            met_target=lambda summary: is_within(_score(summary)),
            guessing_met_target=is_within(mean_over_seeds(run, lambda r: r.commonest_score)),
        )

    def columns(self, run: Results) -> Columns:
        table = self.table_run(run)
        columns = {}
        for title, cell in super().columns(run).items():
            if title == "meets target" and LOCAL in table.candidates:
                columns[f"vs {LOCAL}"] = lambda summary: _gain_cell(table, summary)
            columns[title] = cell
        return columns

    def describe_miss(self, table: TableRun, summary: ProtocolSummary) -> str:
        best = min(table.candidates.values(), key=lambda each: each.loss)
        gap = table.metric.format_difference(table.candidates[summary.protocol].loss - best.loss)
        return (
            f"{summary.protocol} misses the target: its {table.metric.title} is {gap} worse than "
            f"that of {best.name}."
        )

    def remarks(self, table: TableRun) -> Iterator[str]:
        if table.guessing.losses:
            rows = count_of(table.decision_inputs.test_rows, "test row")
            yield f"On the sites' {rows}, {GUESSING} has {table.a_score_of(table.guessing)}."
        yield "Nobody holds all the rows, so there is no pooled model to compare with."
        yield from super().remarks(table)


def _score(summary: ProtocolSummary) -> float | None:
    return summary.mean(lambda result: result.score)


def _gain_cell(table: TableRun, summary: ProtocolSummary) -> str:
    own, alone = table.candidates.get(summary.protocol), table.candidates[LOCAL]
    if own is None or own is alone:
        return "–"
    direction = "better" if own.loss < alone.loss else "worse"
    if own.loss == alone.loss:
        return "the same"
    return f"{table.metric.format_difference(own.loss - alone.loss)} {direction}"
