"""The objective of `tradeoff` and `crowdsource`: end within a tolerance of a reference model."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from pacwire.errors import count_of
from pacwire.results.curves import ROUNDING
from pacwire.results.header import Results
from pacwire.results.objectives.advising import AdvisingObjective
from pacwire.results.objectives.table_run import GUESSING, TableRun, excess_loss
from pacwire.results.summary import ProtocolSummary, mean_over_seeds, summarise


class ReferenceObjective(AdvisingObjective):
    """`reference` names the model that protocols are measured against."""

    has_curves: ClassVar[bool] = True
    reference: ClassVar[str]

    @abstractmethod
    def cost_of(self, run: Results, summary: ProtocolSummary) -> float | None:
        """The mean cost by which protocols are ranked."""

    def table_run(self, run: Results) -> TableRun:
        tolerance = run.scenario["epsilon"]

        def is_within(excess: float | None) -> bool:
            return excess is not None and excess <= tolerance + ROUNDING

        return TableRun(
            run,
            tolerance,
            cost_of=lambda summary: self.cost_of(run, summary),
            met_target=lambda summary: is_within(excess_loss(summary)),
            guessing_met_target=is_within(excess_loss(summarise(run)[0], "commonest_score")),
        )

    def describe_target(self, table: TableRun) -> str:
        return f"within {table.difference(table.tolerance)} of {self.reference}"

    def describe_miss(self, table: TableRun, summary: ProtocolSummary) -> str:
        gap = table.metric.format_difference(excess_loss(summary) or 0)
        return (
            f"{summary.protocol} misses the target: its {table.metric.title} is {gap} worse than "
            f"{self.reference}'s."
        )

    def suggest_for_a_miss(self, table: TableRun) -> str:
        was_limited = any(result.status == "budget-spent" for result in table.run.results)
        otherwise = "raise the budget" if was_limited else "try other protocols"
        return f"If that is good enough, raise --tolerance; otherwise {otherwise}."

    def remarks(self, table: TableRun) -> Iterator[str]:
        run = table.run
        reference = mean_over_seeds(run, lambda result: result.reference_score)
        guessing = mean_over_seeds(run, lambda result: result.commonest_score)
        if reference is None or guessing is None:
            return
        kinds = sorted({r.details.get("reference_model") or "" for r in run.results} - {""})
        kind = f" ({' or '.join(kinds)})" if kinds else ""
        rows = count_of(table.decision_inputs.test_rows, "test row")
        yield (
            f"On {rows}, {self.reference}{kind} has "
            f"{table.a_score(reference)}, and {GUESSING} has {table.metric.format(guessing)}."
        )
        if (clean := table.detail("clean_score")) is not None:
            yield (
                f"{self.reference.capitalize()} learns from the wrong labels too. With every label "
                f"right, it would have {table.a_score(clean)}."
            )

    def met_target_cell(self, table: TableRun, summary: ProtocolSummary) -> str:
        candidate = table.candidates.get(summary.protocol)
        cell = "–" if candidate is None else "yes" if candidate.met_target else "no"
        return cell + (f" ({', '.join(summary.other_statuses)})" if summary.other_statuses else "")
