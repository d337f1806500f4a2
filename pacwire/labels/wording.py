"""The sentences and tables that present an `Aggregation`, in the terminal and in the report."""

from typing import Any

import pandas as pd

from pacwire.errors import count_of
from pacwire.labels.agreement import Agreement
from pacwire.labels.findings import Findings
from pacwire.labels.inference import LabelPosterior
from pacwire.learning.crowds.independence import Independence
from pacwire.protocol.crowds.prices import format_money

UNSURE_BELOW = 0.8
TASKS_TO_CHECK = 30
PERCENT_COLUMNS = ("accuracy", "low", "high", "confidence", "share")
COUNT_COLUMNS = ("answers", "buy", "count", "tasks", "distinct", "blanks")
MONEY_COLUMNS = ("price", "spent", "cost")


def state_decision(result: Findings) -> list[str]:
    """Three sentences: how good the labels are, what to buy next, and whom to leave out."""
    return [_state_quality(result), _state_next_step(result), _state_poor_workers(result)]


def list_details(result: Findings) -> list[str]:
    """The measurements behind the decision."""
    lines = [result.read]
    if result.accuracy is not None:
        lines.append(f"Accuracy: {result.accuracy:.1%} of {count_of(result.scored, 'true label')}.")
    if (alpha := result.agreement.get("krippendorff_alpha")) is not None:
        lines.append(
            f"Agreement: Krippendorff's α is {alpha:.3f} and Fleiss's κ is "
            f"{result.agreement['fleiss_kappa']:.3f}, where 0 is chance and 1 is perfect."
        )
    if result.spending is not None:
        lines.append(f"The answers so far cost {format_money(result.spending['spent'].sum())}.")
    if result.last_batch is not None:
        lines.append(_state_last_batch(result.last_batch))
    if result.check is not None and len(result.check):
        lines.append(
            f"The pooled and ebcc methods differ on {count_of(len(result.check), 'task')}. Label "
            f"up to {TASKS_TO_CHECK} from the top of check.csv and add them to the gold. The "
            "default method then takes whichever does better."
        )
    return lines


def explain_confidence(inferred: LabelPosterior) -> str:
    """What the confidences rest on, and what they cannot see."""
    if inferred.calibrated_on:
        return (
            f"Confidence was calibrated on {count_of(inferred.calibrated_on, 'gold label')}. That "
            "holds only if their tasks were drawn at random."
        )
    if inferred.reviewed:
        return (
            f"Confidence was calibrated on {count_of(inferred.reviewed, 'task')} that a trusted "
            "worker also answered. That holds only if they were not picked for being easy or hard."
        )
    if inferred.model.answers.each.max() <= 1:
        return "With one answer a task, confidence is an assumption. Give --gold to measure it."
    return (
        f"{describe_independence(inferred.model.independence)} Confidence cannot see a mistake "
        "that all workers share. To measure that, label 50 random tasks yourself and give them as "
        "--gold."
    )


def describe_independence(independence: Independence) -> str:
    if independence.is_rejected:
        return "These workers tend to err on the same tasks, and the estimates allow for that."
    if independence.weight == 1:
        return "These workers seem to err independently of each other."
    return (
        "The answers are too few to show whether the workers err independently, so the estimates "
        "allow for some shared mistakes."
    )


def explain_missing_estimate(agreement: Agreement) -> list[str]:
    """A note on low agreement. The label reader has its own for files with one answer a task."""
    if agreement.alpha is None:
        return []
    return [
        f"The workers barely agree more than chance (Krippendorff's α is {agreement.alpha:.3f}), "
        "so no expected accuracy is given. Either the file was misread (check it with --columns), "
        "or most workers are guessing, or nearly every task is of one class."
    ]


def format_table(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text: percentages, counts with separators, and a blank for a missing value."""

    def format_cell(value: Any, column: str) -> str:
        if pd.isna(value):
            return ""
        if column in PERCENT_COLUMNS:
            return f"{value:.1%}"
        if column in COUNT_COLUMNS:
            return f"{value:,.0f}"
        if column in MONEY_COLUMNS:
            return format_money(value)
        if column == "exclude":
            return "yes" if value else ""
        return f"{value:.2f}" if column == "bits" else str(value)

    return pd.DataFrame({c: [format_cell(value, c) for value in table[c]] for c in table})


def _state_quality(result: Findings) -> str:
    tasks = count_of(len(result.tasks), "task")
    if result.expected.get("accuracy") is not None:
        return (
            f"Expected accuracy over the {tasks} is {_format_estimate(result.expected)}, by the "
            f"{result.method} method."
        )
    if result.agreement.get("krippendorff_alpha") is None:
        reason = "there are no second answers to compare"
    else:
        reason = "the workers barely agree more than chance"
    return f"The accuracy of the labels for the {tasks} cannot be estimated, because {reason}."


def _state_next_step(result: Findings) -> str:
    if result.batch is not None:
        return _state_batch(result, result.batch)
    if result.expected.get("accuracy") is None:
        if result.accuracy is not None:
            return f"Go by the true labels instead, of which {result.accuracy:.1%} were matched."
        return "Before you use them, label 50 random tasks yourself and give those as --truth."
    if not (unsure := (~(result.next_tasks["confidence"] >= UNSURE_BELOW)).sum()):
        return f"Every label has a confidence of {UNSURE_BELOW:.0%} or more, so none is urgent."
    return (
        f"Spend any further answers on the {count_of(unsure, 'task')} with a confidence under "
        f"{UNSURE_BELOW:.0%}; --buy N plans such a batch."
    )


def _state_last_batch(last: dict[str, Any]) -> str:
    sentences = (
        f"The last file adds {count_of(last['answers'], 'answer')} to tasks that had a label. They "
        f"promised about {count_of(last['promised'], 'more right label')}, and brought about "
        f"{round(last['gained']):,} by changing {count_of(last['changed'], 'label')}."
    )
    if last["gained_by_truth"] is not None:
        sentences += f" On the tasks with a true label, they brought {last['gained_by_truth']:,}."
    if last["share_kept"] < 1:
        sentences += f" The next promise is therefore cut to {last['share_kept']:.0%}."
    return sentences


def _state_batch(result: Findings, batch: pd.DataFrame) -> str:
    if batch.empty:
        if (result.next_tasks["confidence"] == 1).all():
            return "Every label is already known, so there is nothing to buy."
        return "No source has a useful answer left to give, so there is nothing to buy."
    ordered = batch["task"].drop_duplicates()
    order = f"{count_of(batch['buy'].sum(), 'more answer')} for {count_of(len(ordered), 'task')}"
    cost = ""
    if result.spending is not None:
        asked = result.spending[result.spending["buy"] > 0]
        parts = (f"{row.buy:,} from {row.source}" for row in asked.itertuples())
        order += f" ({', '.join(parts)})"
        cost = f" at a cost of {format_money(asked['cost'].sum())}"
    after = result.expected_after or {}
    if (gain := after.get("gain")) is None:
        return f"The batch orders {order}{cost}, but its gain cannot be estimated either."
    new_items = (~ordered.isin(result.tasks["task"])).sum()
    tasks = len(result.tasks) + new_items
    if new_items:
        outcome = f"should bring the labelled tasks to {tasks:,}, with an accuracy of"
    else:
        outcome = "should bring that to"
    more_right = f"about {count_of(gain * tasks, 'more right label')}"
    if gain * tasks < 1:
        more_right = "less than one more right label"
    return (
        f"Buying {order} {outcome} {_format_estimate(after)}: "
        f"{more_right}{cost or ', to weigh against the price'}."
    )


def _state_poor_workers(result: Findings) -> str:
    workers = count_of(len(result.workers), "worker")
    if result.expected.get("accuracy") is None:
        return f"The ratings of the {workers} are just as uncertain."
    if not (poor := result.workers["exclude"].sum()):
        return f"Of the {workers}, none is shown to be poor enough to leave out."
    return (
        f"Consider leaving {poor:,} of the {workers} out of later batches. Avoid blocking them, "
        "which can harm their accounts."
    )


def _format_estimate(estimate: dict[str, float | None]) -> str:
    return f"{estimate['accuracy']:.1%} (from {estimate['low']:.1%} to {estimate['high']:.1%})"
