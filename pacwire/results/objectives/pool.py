"""The objective of `crowdsource`: come close to the true-label model at the lowest price."""

from collections.abc import Iterator
from statistics import median
from typing import ClassVar

from pacwire.errors import count_of
from pacwire.protocol.crowds.prices import ANSWERS_PER_TRUE_LABEL
from pacwire.results.candidates import Candidate
from pacwire.results.decision import Outcome
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns, cost_column, number
from pacwire.results.objectives.reference import ReferenceObjective
from pacwire.results.objectives.table_run import TableRun
from pacwire.results.summary import ProtocolSummary

VOTING = "repeated-labels"
POOR_WORKER_ERROR = 0.2
NEAR_GUESSING = 0.02


class PoolObjective(ReferenceObjective):
    question: ClassVar[str] = "which labels should be bought to train a model?"
    abstain: ClassVar[str] = "Buy no labels"
    reference: ClassVar[str] = "the true-label model"

    def cost_of(self, run: Results, summary: ProtocolSummary) -> float | None:
        """In money if a price was given, and otherwise in workers' answers."""
        price, gold_price = prices(run)
        return summary.mean(lambda r: price * r.cost.labels + gold_price * r.cost.golden_queries)

    def columns(self, run: Results) -> Columns:
        table = self.table_run(run)
        columns: Columns = {
            "protocol": lambda summary: summary.protocol,
            **self.score_columns(table),
            "meets target": lambda summary: self.met_target_cell(table, summary),
            "labels": cost_column("labels"),
        }
        if _took_gold(run):
            columns["true labels"] = cost_column("golden_queries")
        if _has_price(run):
            columns["cost"] = lambda summary: number(self.cost_of(run, summary), ",.2f")
        elif _took_gold(run):
            columns["cost in labels"] = lambda summary: number(self.cost_of(run, summary))
        columns["rounds"] = cost_column("rounds")
        columns["busiest worker"] = lambda summary: number(
            summary.mean(lambda result: max(result.load.values(), default=0))
        )
        return columns

    def footnotes(self, run: Results) -> list[str]:
        price, gold_price = prices(run)
        ratio = f"{gold_price / price:,.3g}"
        note = f"A true label is priced at {ratio} times a worker's label. --gold-price sets that."
        return super().footnotes(run) + ([note] if _took_gold(run) else [])

    def describe_use(self, table: TableRun, candidate: Candidate) -> str:
        details = [result.details for result in table.summaries[candidate.name].results]
        if candidate.name == VOTING:
            votes = count_of(table.run.scenario["options"]["redundancy"], "vote")
            return f"Use {VOTING}, with {votes} on each row."
        if not all("auditioned" in each for each in details):
            return f"Use {candidate.name}."
        workers = count_of(median(each["auditioned"] for each in details), "worker")
        mostly_voted = 2 * sum(bool(each.get("voted")) for each in details) > len(details)
        then = "lets several vote on each row" if mostly_voted else "buys from the best of them"
        return f"Use {candidate.name}, which tests about {workers} and then {then}."

    def describe_cost(self, table: TableRun, candidate: Candidate) -> str:
        summary = table.summaries[candidate.name]
        cost = f"buys {count_of(summary.cost('labels') or 0, 'label')}"
        if gold := summary.cost("golden_queries"):
            cost += f" and {count_of(gold, 'true label')}"
        cost += f" in {count_of(summary.cost('rounds') or 0, 'round')}"
        if _has_price(table.run):
            return f"{cost} (costing {candidate.cost:,.2f})"
        return f"{cost} (costing as much as {count_of(candidate.cost, 'label')})" if gold else cost

    def describe_loss(self, table: TableRun, candidate: Candidate) -> str:
        voting = table.candidates.get(VOTING)
        if voting is None or not voting.met_target or candidate is voting:
            return ""
        if candidate.met_target and candidate.cost <= voting.cost:
            return ""
        return f"{candidate.name} loses to {VOTING}."

    def remarks(self, table: TableRun) -> Iterator[str]:
        yield from super().remarks(table)
        nobody_arrived = not any(each.met_target for each in table.candidates.values())
        if nobody_arrived and table.decision.outcome is not Outcome.NO_MODEL:
            yield from _why_the_crowd_falls_short(table)


def prices(run: Results) -> tuple[float, float]:
    """The price of one worker's answer, and of one true label."""
    world = run.scenario["world"]
    price = world.get("price") or 1
    gold_price = world.get("gold_price")
    return price, ANSWERS_PER_TRUE_LABEL * price if gold_price is None else gold_price


def _has_price(run: Results) -> bool:
    return bool(run.scenario["world"].get("price"))


def _took_gold(run: Results) -> bool:
    return any(result.cost.golden_queries for result in run.results)


def _why_the_crowd_falls_short(table: TableRun) -> Iterator[str]:
    """From the workers' true errors, which only the evaluator knows."""
    best = table.detail("best_worker_error") or 0
    typical = table.detail("mean_worker_error") or 0
    err_together = table.detail("workers_err_together")
    guessing = 1 - 1 / table.run.known["classes"]
    all_are_poor = best > POOR_WORKER_ERROR
    if typical >= guessing or (all_are_poor and typical >= guessing - NEAR_GUESSING):
        yield "A random worker in this crowd is no better than guessing, so votes cannot help."
    elif all_are_poor and err_together:
        yield (
            f"Even the best worker is wrong on {best:.0%} of rows, and votes cannot remove a "
            "mistake that workers share."
        )
    elif all_are_poor:
        yield f"Even the best worker is wrong on {best:.0%} of rows, so each row needs many votes."
    elif err_together or table.run.scenario["world"]["gang"]:
        yield "Some workers are accurate, but those who make the same mistakes can outvote them."
