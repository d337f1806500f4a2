"""What the objectives on a user's table share: one decision, put into words."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from pacwire.errors import count_of
from pacwire.results.candidates import Candidate
from pacwire.results.decision import FEWEST_MINORITY_ROWS, FEWEST_TEST_ROWS, Outcome
from pacwire.results.header import Results
from pacwire.results.intervals import mean_interval
from pacwire.results.objectives.base import Columns, Objective, left_out_notes
from pacwire.results.objectives.table_run import GUESSING, LOCAL, TableRun
from pacwire.results.summary import ProtocolSummary, summarise

TOO_OLD = [
    "These results give no advice.",
    "They were stored before link bits were counted, so they have no link_bits, and their models "
    "cannot be compared on the same rows.",
    "Run the command again to get advice.",
]


class AdvisingObjective(Objective):
    """`abstain` tells the user to pay for nothing, as in "Send nothing"."""

    abstain: ClassVar[str]

    @abstractmethod
    def table_run(self, run: Results) -> TableRun:
        """The run, with this objective's costs and target."""

    @abstractmethod
    def describe_target(self, table: TableRun) -> str:
        """As "within 1 point of the pooled model"."""

    @abstractmethod
    def describe_cost(self, table: TableRun, candidate: Candidate) -> str:
        """As "sends 1,000 link bits"."""

    @abstractmethod
    def describe_miss(self, table: TableRun, summary: ProtocolSummary) -> str:
        """A sentence on a protocol that made a model and missed the target."""

    @abstractmethod
    def suggest_for_a_miss(self, table: TableRun) -> str:
        """A sentence on what to change when no protocol met the target."""

    @abstractmethod
    def remarks(self, table: TableRun) -> Iterator[str]:
        """The sentences that follow those on each protocol."""

    def describe_use(self, table: TableRun, candidate: Candidate) -> str:
        return f"Use {candidate.name}."

    def describe_loss(self, table: TableRun, candidate: Candidate) -> str:
        """A sentence on a protocol that costs more than the simplest paid choice, if it does."""
        return ""

    def advice(self, run: Results) -> dict[str, Any]:
        table = self.table_run(run)
        advised = table.decision.advised if table.can_be_judged else None
        return {
            "protocol": advised.name if advised else None,
            "reason": " ".join(self._opening(table)),
        }

    def opening(self, run: Results, unit: str | None = None) -> list[str]:
        return self._opening(self.table_run(run))

    def verdicts(self, run: Results, unit: str | None = None) -> list[str]:
        table = self.table_run(run)
        if not table.can_be_judged or table.decision.outcome is Outcome.TOO_FEW_ROWS:
            return self._opening(table)
        others = (self._describe_other(table, each) for each in table.summaries.values())
        return [*self._opening(table), *filter(None, others), *self.remarks(table)]

    def footnotes(self, run: Results) -> list[str]:
        summaries = summarise(run, with_rivals=True)
        notes = []
        if (trials := summaries[0].trials) > 1:
            notes.append(f"Figures are means over {trials:,} trials.")
        if rivals := [each.protocol for each in summaries if each.is_rival]:
            notes.append(f"Added for comparison: {' and '.join(rivals)}.")
        rules = run.scenario.get("privacy", {})
        allowed = [LOCAL] if rules.get("no_rows") or rules.get("epsilon") else self.rivals
        if absent := [name for name in allowed if all(s.protocol != name for s in summaries)]:
            notes.append(f"Not run, and so left out of the advice: {' and '.join(absent)}.")
        return notes + left_out_notes(summaries)

    def is_comparable(self, run: Results, summary: ProtocolSummary, unit: str) -> bool:
        candidate = self.table_run(run).candidates.get(summary.protocol)
        return bool(candidate and candidate.met_target and not summary.cost("golden_queries"))

    def score_columns(self, table: TableRun) -> Columns:
        """The metric and, with two classes, the positive class's recall and precision."""
        columns: Columns = {table.metric.title: lambda summary: _score_cell(table, summary)}
        if any(result.recall is not None for result in table.run.results):
            columns["recall"] = lambda summary: _percent(summary.mean(lambda r: r.recall))
            columns["precision"] = lambda summary: _percent(summary.mean(lambda r: r.precision))
        return columns

    def _opening(self, table: TableRun) -> list[str]:
        if not table.can_be_judged:
            return TOO_OLD
        if not table.detail("test_rows"):
            return _no_model(table)
        decision = table.decision
        subject, against = decision.subject, decision.against
        match decision.outcome:
            case Outcome.TOO_FEW_ROWS:
                return _too_few_rows(table)
            case Outcome.NOTHING_BEATS_GUESSING if subject:
                return self._nothing_beats_guessing(table, subject)
            case Outcome.USE_PAID if subject and against:
                return self._use_paid(table, subject, against)
            case Outcome.TARGET_MISSED if subject and against:
                return self._target_missed(table, subject, against)
            case Outcome.UNCLEAR if subject and against:
                return _unclear(table, subject, against)
            case Outcome.USE_FREE | Outcome.FREE_IS_BEST_BUT_MISSES if subject:
                return self._free_is_best(table, subject, against)
        return _no_model(table)

    def _nothing_beats_guessing(self, table: TableRun, best: Candidate) -> list[str]:
        lead = table.decision_inputs.advantage(best, table.guessing)
        rows = count_of(table.decision_inputs.test_rows, "test row")
        if lead.is_clear:
            why = f"The best model, from {best.name}, gains less than the tolerance over that."
        elif lead.gain > 0:
            why = (
                f"The best model, from {best.name}, has {table.a_score_of(best)}, and a lead that "
                f"small is within the noise of {rows}."
            )
        else:
            why = f"The best model, from {best.name}, does no better: {table.score_of(best)}."
        return [
            f"{self.abstain}: no model here is worth more than {GUESSING}.",
            f"Guessing costs nothing, and has {table.a_score_of(table.guessing)}.",
            why,
        ]

    def _use_paid(self, table: TableRun, chosen: Candidate, free: Candidate) -> list[str]:
        return [
            self.describe_use(table, chosen),
            f"It {self.describe_cost(table, chosen)}, and its model has "
            f"{table.a_score_of(chosen)}{_interval(table, chosen)}.",
            f"It is the cheapest protocol that meets the target ({self.describe_target(table)}) "
            f"and is clearly better than {_name(free)}, at {table.score_of(free)}.",
        ]

    def _target_missed(self, table: TableRun, closest: Candidate, free: Candidate) -> list[str]:
        return [
            f"No protocol is advised, because none that is worth paying for meets the target "
            f"({self.describe_target(table)}).",
            f"The closest is {closest.name}, which {self.describe_cost(table, closest)} for "
            f"{table.a_score_of(closest)}, against {table.score_of(free)} for {_name(free)}.",
            self.suggest_for_a_miss(table),
        ]

    def _free_is_best(self, table: TableRun, free: Candidate, paid: Candidate | None) -> list[str]:
        target = self.describe_target(table)
        how = "let each site learn alone" if free.name == LOCAL else f"use {free.name}"
        if free.met_target:
            decision = f"{self.abstain}: {how}."
            result = f"That gives {table.a_score_of(free)}, which meets the target ({target})."
        else:
            decision = f"No protocol is advised, because none meets the target ({target})."
            result = f"At no cost, {_name(free)} has {table.a_score_of(free)}."
        if paid is None:
            return [decision, result, "No protocol that sends anything made a model."]
        is_clear = table.decision_inputs.advantage(paid, free).is_clear
        verdict = "gains less than the tolerance" if is_clear else "is not clearly better"
        return [
            decision,
            result,
            f"Collaborating does not pay: the best other protocol, {paid.name}, {verdict}, at "
            f"{table.score_of(paid)}.",
        ]

    def _describe_other(self, table: TableRun, summary: ProtocolSummary) -> str:
        """A sentence on a protocol that the opening does not settle."""
        decision = table.decision
        candidate = table.candidates.get(summary.protocol)
        if candidate is None:
            return _describe_no_model(summary)
        if decision.outcome is Outcome.NOTHING_BEATS_GUESSING or candidate is decision.advised:
            return ""
        if decision.outcome is Outcome.UNCLEAR and candidate is decision.subject:
            return ""
        if not candidate.met_target:
            sentence = self.describe_miss(table, summary)
        elif candidate in decision.eligible:
            cost = self.describe_cost(table, candidate)
            sentence = f"{candidate.name} also meets the target, but {cost}."
        elif candidate.cost and decision.outcome is not Outcome.UNCLEAR:
            sentence = f"{candidate.name} meets the target, but is not worth paying for."
        else:
            sentence = ""
        return f"{sentence} {self.describe_loss(table, candidate)}".strip()


def _too_few_rows(table: TableRun) -> list[str]:
    inputs = table.decision_inputs
    return [
        "The test rows are too few to tell, so nothing is advised.",
        f"There are {inputs.test_rows:,}, and {inputs.minority_rows:,} of them have a label "
        "other than the commonest.",
        f"Advice needs at least {FEWEST_TEST_ROWS} test rows, with {FEWEST_MINORITY_ROWS} such "
        "labels: use a table with more labelled rows.",
    ]


def _unclear(table: TableRun, free: Candidate, paid: Candidate) -> list[str]:
    margin = table.decision_inputs.advantage(paid, free).margin
    noise = "too large to estimate" if math.isinf(margin) else table.difference(margin)
    rows = count_of(table.decision_inputs.test_rows, "test row")
    return [
        "The test rows are too few to tell whether collaborating pays, so nothing is advised.",
        f"At no cost, {_name(free)} has {table.a_score_of(free)}, against {table.score_of(paid)} "
        f"for {paid.name}.",
        f"With {rows}, the noise in that difference is "
        f"{noise}; more rows or more --trials would narrow it.",
    ]


def _no_model(table: TableRun) -> list[str]:
    return [
        "Nothing is advised.",
        "No protocol ended with a model in every trial.",
        "The notes give the reason for each.",
    ]


def _describe_no_model(summary: ProtocolSummary) -> str:
    if all(result.success and result.score is None for result in summary.results):
        return f"{summary.protocol} found exactly the workers who err at most ε, and made no model."
    if all(result.cost.link_bits is None for result in summary.results):
        return f"{summary.protocol} was stored without link_bits, and is left out of the advice."
    lacking = sum(result.score is None for result in summary.results)
    when = "" if lacking == summary.trials else f" in {lacking} of {summary.trials} trials"
    statuses = f" ({', '.join(summary.other_statuses)})" if summary.other_statuses else ""
    return f"{summary.protocol} made no model{when}{statuses}."


def _name(candidate: Candidate) -> str:
    return "each site learning alone" if candidate.name == LOCAL else candidate.name


def _interval(table: TableRun, candidate: Candidate) -> str:
    metric = table.metric
    _, low, high = mean_interval([metric.loss(each.loss) for each in candidate.losses.values()])
    if math.isnan(low):
        return ""
    ends = (metric.format(min(max(end, 0), metric.largest)) for end in (low, high))
    return f" (95% interval over {len(candidate.losses):,} seeds: {' to '.join(ends)})"


def _score_cell(table: TableRun, summary: ProtocolSummary) -> str:
    # Formats 1 and 2 have only the sites' errors for `collaborate`.
    score = summary.mean(lambda r: r.score if r.metric else r.mean_error)
    return "–" if score is None else table.metric.format(score)


def _percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"
