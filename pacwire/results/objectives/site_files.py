"""The objective of `tradeoff --sites`: do better than each site alone, on the fewest link bits.

Nobody holds all the rows, so the target is the best model of the run and not a pooled one.
"""

from collections.abc import Iterator
from typing import ClassVar

from pacwire.errors import count_of
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns
from pacwire.results.objectives.sites import SitesObjective
from pacwire.results.objectives.table_run import GUESSING, LOCAL, TableRun
from pacwire.results.summary import ProtocolSummary


class SiteFilesObjective(SitesObjective):
    rivals: ClassVar[tuple[str, ...]] = (LOCAL,)

    def columns(self, run: Results) -> Columns:
        table = self.table_run(run)
        columns = {}
        for title, cell in super().columns(run).items():
            if title == "meets target" and LOCAL in table.candidates:
                columns[f"vs {LOCAL}"] = lambda summary: _gain_cell(table, summary)
            columns[title] = cell
        return columns

    def remarks(self, table: TableRun) -> Iterator[str]:
        if table.guessing.losses:
            rows = count_of(table.decision_inputs.test_rows, "test row")
            yield f"On the sites' {rows}, {GUESSING} has {table.a_score_of(table.guessing)}."
        yield "Nobody holds all the rows, so there is no pooled model to compare with."
        yield from super().remarks(table)


def _gain_cell(table: TableRun, summary: ProtocolSummary) -> str:
    own, alone = table.candidates.get(summary.protocol), table.candidates[LOCAL]
    if own is None or own is alone:
        return "–"
    direction = "better" if own.loss < alone.loss else "worse"
    if own.loss == alone.loss:
        return "the same"
    return f"{table.metric.format_difference(own.loss - alone.loss)} {direction}"
