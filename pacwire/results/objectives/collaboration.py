"""The objective of `collaborate`: does each site get a better model than it could alone?"""

from collections.abc import Iterator
from typing import ClassVar

from pacwire.results.candidates import Candidate
from pacwire.results.header import Results
from pacwire.results.objectives import pac, sites
from pacwire.results.objectives.advising import AdvisingObjective
from pacwire.results.objectives.base import Columns, cost_column, number
from pacwire.results.objectives.table_run import GUESSING, LOCAL, TableRun
from pacwire.results.summary import ProtocolSummary, mean_over_seeds

# Where the sites already meet ε alone, a smaller gain than this is not worth collaborating for.
SMALLEST_USEFUL_GAIN = 0.01


class CollaborationObjective(AdvisingObjective):
    question: ClassVar[str] = "does collaborating pay?"
    rivals: ClassVar[tuple[str, ...]] = (LOCAL, sites.SEND_ALL)
    has_epsilon_and_delta: ClassVar[bool] = True
    abstain: ClassVar[str] = "Send nothing"

    def table_run(self, run: Results) -> TableRun:
        guessing = mean_over_seeds(run, lambda result: result.commonest_error)
        return TableRun(
            run,
            SMALLEST_USEFUL_GAIN,
            cost_of=lambda summary: summary.cost("link_bits"),
            met_target=lambda summary: not summary.misses_epsilon(run.scenario["delta"]),
            guessing_met_target=guessing is not None and guessing <= run.scenario["epsilon"],
        )

    def columns(self, run: Results) -> Columns:
        table = self.table_run(run)
        return {
            "protocol": lambda summary: summary.protocol,
            **self.score_columns(table),
            "worst site's error": lambda summary: number(summary.worst_error, ".1%"),
            "met ε": pac.met_epsilon,
            **sites.link_columns(table),
            "drawn": cost_column("examples_drawn"),
            "for tests": cost_column("test_draws"),
        }

    def describe_target(self, table: TableRun) -> str:
        return f"an error of at most {table.run.scenario['epsilon']:.1%} at every site"

    def describe_use(self, table: TableRun, candidate: Candidate) -> str:
        was_compared = LOCAL in table.candidates
        return (
            f"Use {candidate.name}: collaborating pays."
            if was_compared
            else f"Use {candidate.name}."
        )

    def describe_cost(self, table: TableRun, candidate: Candidate) -> str:
        return sites.describe_link_bits(table, candidate)

    def describe_loss(self, table: TableRun, candidate: Candidate) -> str:
        return sites.describe_loss_to_send_all(table, candidate)

    def describe_miss(self, table: TableRun, summary: ProtocolSummary) -> str:
        return pac.describe_miss(summary, table.run.scenario["epsilon"], ".1%")

    def suggest_for_a_miss(self, table: TableRun) -> str:
        return "Collaborating does help, so if that is good enough, raise epsilon with --set."

    def remarks(self, table: TableRun) -> Iterator[str]:
        if (worst := mean_over_seeds(table.run, lambda r: r.commonest_error)) is not None:
            yield f"By {GUESSING}, the worst site's error would be {worst:.1%}."
        yield from pac.other_aims(table.run)
        yield from sites.describe_kinds(table)
