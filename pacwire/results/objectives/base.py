"""What every objective provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from pacwire.errors import count_of
from pacwire.results.header import Results
from pacwire.results.result import COMPLETE
from pacwire.results.summary import ProtocolSummary, summarise

Columns = dict[str, Callable[[ProtocolSummary], str]]


class Objective(ABC):
    """`question` titles a report. The `rivals` run even when the user names other protocols."""

    question: ClassVar[str]
    rivals: ClassVar[tuple[str, ...]] = ()
    has_curves: ClassVar[bool] = False  # of score against cost, beside a reference model
    has_epsilon_and_delta: ClassVar[bool] = False

    @abstractmethod
    def columns(self, run: Results) -> Columns:
        """The titles of the summary table's columns, each with a function that writes a cell."""

    @abstractmethod
    def verdicts(self, run: Results, unit: str | None = None) -> list[str]:
        """What the run shows, in sentences. `unit` is the cost to compare, if not the usual one."""

    @abstractmethod
    def opening(self, run: Results, unit: str | None = None) -> list[str]:
        """The conclusion, in the three sentences that open a report."""

    def advice(self, run: Results) -> dict[str, Any] | None:
        """The advised `protocol` and the `reason`, for the commands that give advice."""
        return None

    def table(self, run: Results) -> list[dict[str, str]]:
        """The summary table as text, with a row for each protocol."""
        return cells(self.columns(run), summarise(run, with_rivals=True))

    def footnotes(self, run: Results) -> list[str]:
        """What a reader needs to know about the summary table."""
        summaries = summarise(run)
        if summaries[0].trials == 1:
            return []
        notes = ["Figures are means over the trials. Worst and busiest are the most in any trial."]
        return notes + left_out_notes(summaries)

    def is_comparable(self, run: Results, summary: ProtocolSummary, unit: str) -> bool:
        """Whether the protocol's cost in `unit` is all that it paid for a finished job."""
        return any(result.status in COMPLETE for result in summary.results)


def cells(
    columns: Mapping[str, Callable[[ProtocolSummary], str]], summaries: Iterable[ProtocolSummary]
) -> list[dict[str, str]]:
    return [{title: cell(summary) for title, cell in columns.items()} for summary in summaries]


def left_out_notes(summaries: Iterable[ProtocolSummary]) -> list[str]:
    return [
        f"The means for {summary.protocol} leave out {count_of(left_out, 'trial')} cut short."
        for summary in summaries
        if (left_out := summary.trials - len(summary.averaged))
    ]


def number(value: float | None, style: str = ",.0f") -> str:
    return "–" if value is None else format(value, style)


def cost_column(unit: str) -> Callable[[ProtocolSummary], str]:
    return lambda summary: number(summary.cost(unit))


def compare_costs(own: float, theirs: float, things: str) -> str:
    """As "2.5× fewer labels", or by the difference where a ratio would say little."""
    if own == theirs:
        return f"as many {things}"
    if max(own, theirs) < 1.1 * min(own, theirs) or not min(own, theirs):
        return f"{abs(own - theirs):,.0f} {'fewer' if own < theirs else 'more'} {things}"
    if own < theirs:
        return f"{theirs / own:,.1f}× fewer {things}"
    return f"{own / theirs:,.1f}× as many {things}"
