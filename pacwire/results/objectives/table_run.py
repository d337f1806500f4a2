"""A run on a table, with the decision that it leads to and the phrases that describe it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from pacwire.learning.metrics import METRICS
from pacwire.results.candidates import Candidate, Kind, SeedLoss
from pacwire.results.decision import Decision, DecisionInputs, decide
from pacwire.results.header import Results
from pacwire.results.result import Result
from pacwire.results.summary import ProtocolSummary, mean_over_seeds, summarise

LOCAL = "local"
GUESSING = "always guessing the commonest label"


class TableRun:
    """`cost_of` prices a protocol, and `met_target` says whether it was good enough."""

    def __init__(
        self,
        run: Results,
        tolerance: float,
        cost_of: Callable[[ProtocolSummary], float | None],
        met_target: Callable[[ProtocolSummary], bool],
        guessing_met_target: bool,
    ) -> None:
        self.run = run
        self.summaries = {each.protocol: each for each in summarise(run, with_rivals=True)}
        self.metric = METRICS[next((r.metric for r in run.results if r.metric), "error")]
        self.tolerance = tolerance
        self.candidates = {
            name: Candidate(
                name,
                cost,
                self._losses(summary.results, "model", lambda result: result.score),
                met_target(summary),
                kind_of(summary),
            )
            for name, summary in self.summaries.items()
            if has_model(summary) and (cost := cost_of(summary)) is not None
        }
        guesses = self._losses(run.results, "commonest", lambda result: result.commonest_score)
        self.guessing = Candidate(GUESSING, 0, guesses, guessing_met_target)

    @property
    def can_be_judged(self) -> bool:
        """Results stored in formats 1 and 2 lack what a paired comparison needs."""
        return any(r.jackknife or r.status == "failed" for r in self.run.results)

    @cached_property
    def decision_inputs(self) -> DecisionInputs:
        return DecisionInputs(
            candidates=sorted(self.candidates.values(), key=lambda each: each.name != LOCAL),
            guessing=self.guessing,
            tolerance=self.tolerance,
            test_rows=round(self.detail("test_rows") or 0),
            minority_rows=round(self.detail("minority_test_rows") or 0),
            test_share=self.detail("test_share") or 1,
        )

    @cached_property
    def decision(self) -> Decision:
        return decide(self.decision_inputs)

    def best_of_each_kind(self) -> dict[Kind, Candidate]:
        """Of each kind's paid protocols, the cheapest that meets the target, or else the best."""
        best: dict[Kind, Candidate] = {}
        paid = [each for each in self.candidates.values() if each.cost]
        on_target = sorted((each for each in paid if each.met_target), key=lambda c: c.cost)
        by_score = sorted(paid, key=lambda c: (c.loss, c.cost))
        for candidate in [*self.decision.eligible, *on_target, *by_score]:
            best.setdefault(candidate.kind, candidate)
        return best

    def detail(self, name: str) -> float | None:
        """The mean of a fact that the evaluator records for each seed."""
        return mean_over_seeds(self.run, lambda result: result.details.get(name))

    def score_of(self, candidate: Candidate) -> str:
        """As "12.5%" or "0.874"."""
        return self.metric.format(self.metric.loss(candidate.loss))

    def a_score(self, value: float) -> str:
        """As "an error of 12.5%"."""
        article = "a" if self.metric.title[0] in "bl" else "an"
        return f"{article} {self.metric.title} of {self.metric.format(value)}"

    def a_score_of(self, candidate: Candidate) -> str:
        return self.a_score(self.metric.loss(candidate.loss))

    def difference(self, size: float) -> str:
        """As "1.2 points" or "0.012 in AUC"."""
        text = self.metric.format_difference(size)
        return text if self.metric.is_percentage else f"{text} in {self.metric.title}"

    def _losses(
        self, results: Iterable[Result], model: str, score_of: Callable[[Result], float | None]
    ) -> dict[int, SeedLoss]:
        return {
            result.seed: SeedLoss(self.metric.loss(score), self._turned(result.jackknife[model]))
            for result in results
            if (score := score_of(result)) is not None and result.jackknife
        }

    def _turned(self, scores: Sequence[float | None]) -> list[float]:
        return [math.nan if score is None else self.metric.loss(score) for score in scores]


def kind_of(summary: ProtocolSummary) -> Kind:
    if all(result.privacy for result in summary.averaged):
        return "private"
    return "sends_rows" if summary.cost("examples_sent") else "no_rows"


def has_model(summary: ProtocolSummary) -> bool:
    """Whether every trial ended with a model, on the seeds whose test rows can score one."""
    scorable = [r for r in summary.results if r.commonest_score is not None or not r.jackknife]
    return bool(scorable) and all(r.score is not None and r.jackknife for r in scorable)


def excess_loss(summary: ProtocolSummary, score: str = "score") -> float | None:
    """How much worse than the reference model a protocol ended, on average."""

    def excess(result: Result) -> float | None:
        own = getattr(result, score)
        if own is None or result.reference_score is None or result.metric is None:
            return None
        metric = METRICS[result.metric]
        return metric.loss(own) - metric.loss(result.reference_score)

    return summary.mean(excess)
