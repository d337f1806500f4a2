"""Where a job stands after a call, as data and in words."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from pacwire.center.labelling.certification import Certificate
from pacwire.errors import count_of
from pacwire.jobs.orders import OrderFile
from pacwire.protocol.crowds.prices import format_money


@dataclass(frozen=True)
class Spending:
    """The answers that a job has bought from one source, and what they cost."""

    answers: int
    money: float


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    """Where a labelling job stands. `print` shows it in words.

    Attributes:
        status: "waiting" for answers, "done", or "budget-spent".
        batch: The number of the latest batch of orders, from 1.
        orders: The orders that are still to be filled in. Each has a `source`, a `file` and a
            `count` of rows.
        spent: For each source, the `answers` bought and the `money` that they cost.
        expected_cost: What the rest of the job should cost, including the open orders.
        expert_alone: What the same certificate would cost with only the expert, beyond any labels
            that the expert gave without an order.
        budget: The most that the job may spend, or None.
        answers: How many answers have been received in all, and how many were late, repeated,
            for an unknown task, and so on.
        labels: The CSV file with each item's `task`, `label` and `source`. None while waiting.
        certificate: `epsilon`, `delta`, `items` and `at_most_wrong`. None while waiting.
        statement: The certificate in words, with what it does not cover. None while waiting.
        report: The HTML report. None while waiting.
        model: A model for `pacwire.load_model`, if the items have features or text.
        notes: What you should know about this call, such as rows that were left out.
    """

    status: Literal["waiting", "done", "budget-spent"]
    batch: int
    orders: list[OrderFile]
    spent: dict[str, Spending]
    expected_cost: float
    expert_alone: float
    budget: float | None
    answers: dict[str, int]
    labels: Path | None = None
    certificate: Certificate | None = None
    statement: str | None = None
    report: Path | None = None
    model: Path | None = None
    notes: list[str]

    @property
    def money(self) -> float:
        """What the job has spent in all."""
        return round(sum(each.money for each in self.spent.values()), 6)

    def to_dict(self) -> dict[str, Any]:
        """Return the document that `pacwire label --json` prints."""
        document = {k: str(v) if isinstance(v, Path) else v for k, v in asdict(self).items()}
        document["orders"] = [asdict(each) | {"file": str(each.file)} for each in self.orders]
        document["certificate"] = self.certificate and self.certificate._asdict()
        return document

    def __str__(self) -> str:
        if self.status == "waiting":
            files = [
                f"  {o.file}: {count_of(o.count, 'answer')} from {o.source}" for o in self.orders
            ]
            return "\n".join([f"Batch {self.batch} is waiting for:", *files, *describe_cost(self)])
        outputs = {"Labels": self.labels, "Report": self.report, "Model": self.model}
        paths = [f"{name}: {path}" for name, path in outputs.items() if path]
        return "\n".join([str(self.statement), *describe_cost(self), *paths])


def describe_cost(job: JobStatus) -> list[str]:
    """Sentences on what was spent and what is to come, beside the cost of the expert alone."""
    parts = [
        f"{format_money(each.money)} for {count_of(each.answers, 'answer')} from {source}"
        for source, each in job.spent.items()
        if each.answers
    ]
    budget = "" if job.budget is None else f" of a budget of {format_money(job.budget)}"
    spent = f"Spent {format_money(job.money)}{budget}{': ' if parts else ''}{'; '.join(parts)}."
    alone = format_money(job.expert_alone)
    if job.status == "waiting":
        rest = f"The rest should cost about {format_money(job.expected_cost)}, with these orders."
        return [spent, f"{rest} The expert alone would cost {alone} in all."]

    comparison = f"With the expert alone, the same certificate would cost {alone}"
    if job.money < job.expert_alone:
        comparison += f", so the job saved {1 - job.money / job.expert_alone:.0%}"
    elif job.money > job.expert_alone:
        comparison += f", so the job cost {format_money(job.money - job.expert_alone)} more"
    if earlier := job.answers.get("not ordered"):
        comparison += f". This leaves out {count_of(earlier, 'answer')} that the job did not order"
    return [spent, f"{comparison}."]
