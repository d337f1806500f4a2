"""The objective of `tradeoff` and `crowdsource`: end within a tolerance of a reference model."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from pacwire.errors import count_of
from pacwire.learning.metrics import METRICS
from pacwire.results.curves import ROUNDING
from pacwire.results.header import Results
from pacwire.results.objectives.advising import AdvisingObjective
from pacwire.results.objectives.table_run import GUESSING, TableRun, excess_loss, has_model
from pacwire.results.summary import ProtocolSummary, mean_over_seeds, summarise


class ReferenceObjective(AdvisingObjective):
    """`reference` names the model that protocols are measured against."""

    has_curves: ClassVar[bool] = True
    reference: ClassVar[str]

    @abstractmethod
    def cost_of(self, run: Results, summary: ProtocolSummary) -> float | None:
        """The mean cost by which protocols are ranked."""

    def table_run(self, run: Results) -> TableRun:
        """The target is the user's score, or else near the reference, or else near the best."""
        tolerance = run.scenario["epsilon"]
        margin = ROUNDING + (tolerance if fixed_target(run) is None else 0)

        def is_within(excess: float | None) -> bool:
            return excess is not None and excess <= margin

        return TableRun(
            run,
            tolerance,
            cost_of=lambda summary: self.cost_of(run, summary),
            met_target=lambda summary: is_within(_shortfall(run, summary)),
            guessing_met_target=is_within(_shortfall(run, summarise(run)[0], "commonest_score")),
        )

    def describe_target(self, table: TableRun) -> str:
        if (target := fixed_target(table.run)) is not None:
            return f"{table.a_score(target)} or better"
        return f"within {table.difference(table.tolerance)} of {self._yardstick(table.run)}"

    def describe_miss(self, table: TableRun, summary: ProtocolSummary) -> str:
        gap = table.metric.format_difference(_shortfall(table.run, summary) or 0)
        if fixed_target(table.run) is not None:
            against = "the target"
        elif has_reference(table.run):
            against = f"{self.reference}'s"
        else:
            against = f"that of {min(table.candidates.values(), key=lambda each: each.loss).name}"
        return (
            f"{summary.protocol} misses the target: its {table.metric.title} is {gap} worse than "
            f"{against}."
        )

    def suggest_for_a_miss(self, table: TableRun) -> str:
        was_limited = any(result.status == "budget-spent" for result in table.run.results)
        otherwise = "raise the budget" if was_limited else "try other protocols"
        easier = "raise --tolerance" if fixed_target(table.run) is None else "change --target"
        return f"If that is good enough, {easier}; otherwise {otherwise}."

    def remarks(self, table: TableRun) -> Iterator[str]:
        run = table.run
        reference = mean_over_seeds(run, lambda result: result.reference_score)
        guessing = mean_over_seeds(run, lambda result: result.commonest_score)
        if fixed_target(run) is not None and table.guessing.met_target:
            yield f"Even {GUESSING} meets the target, which is {self.describe_target(table)}."
        if guessing is not None and run.scenario["world"].get("reference") == "none":
            rows = count_of(table.decision_inputs.test_rows, "test row")
            yield (
                f"On {rows}, {GUESSING} has {table.a_score(guessing)}. No pooled model was "
                "trained, so how much better it would do is not known."
            )
            if fixed_target(run) is None and len(table.candidates) == 1:
                yield "With no other model to compare, the target means nothing. Give --target."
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

    def _yardstick(self, run: Results) -> str:
        return self.reference if has_reference(run) else "the best model in this run"


def fixed_target(run: Results) -> float | None:
    """The score that the user asked for, if any."""
    target: float | None = run.scenario["world"].get("target")
    return target


def has_reference(run: Results) -> bool:
    return any(result.reference_score is not None for result in run.results)


def _shortfall(run: Results, summary: ProtocolSummary, score: str = "score") -> float | None:
    """How much worse a protocol ended, on average, than what it is measured against."""
    target = fixed_target(run)
    if target is None and has_reference(run):
        return excess_loss(summary, score)
    metric = METRICS[next((r.metric for r in run.results if r.metric), "error")]
    if target is None:
        finished = filter(has_model, summarise(run, with_rivals=True))
        scores = (each.mean(lambda result: result.score) for each in finished)
        target = min((each for each in scores if each is not None), key=metric.loss, default=None)
    own = summary.mean(lambda result: getattr(result, score))
    return None if own is None or target is None else metric.loss(own) - metric.loss(target)
