"""Gradient-boosted trees across sites. No row leaves its site, but this is not private.

In each round one site proposes a tree, every site sends two rounded sums of residuals for each
leaf, and the center posts the leaf values. With more than two classes a round has a tree for each
class. Cost: for each leaf, a site receives about 15 bits and sends 5, however many rows it has.
"""

import numpy as np

from pacwire.center.federated.boosting.leaf_sums import SumCollector, SumLeaves, to_value_steps
from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.boosting.participation import choose_participants
from pacwire.center.federated.boosting.preparation import agree_on_edges, count_classes, public_bins
from pacwire.center.federated.boosting.proposals import ProposerSchedule, collect_proposals
from pacwire.center.federated.boosting.start import agree_on_start, starting_model
from pacwire.center.federated.boosting.state import BoostingState, first_state, next_state
from pacwire.center.federated.boosting.stopping import (
    ValidationLoss,
    best_round,
    should_stop,
    validation_rounds,
)
from pacwire.center.federated.boosting.validation import validate
from pacwire.center.federated.steps.handshake import LabelCounts, setting_of
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.errors import count_of
from pacwire.learning.models.boosted_trees import TreeEnsemble, scored_classes
from pacwire.protocol import Network, Shared, SitesSetting
from pacwire.protocol.channel import LimitReached

NOTABLE_SHARE = 0.05  # of the rows: the user is told if more than this goes unused


def forecast(setting: SitesSetting) -> Forecast:
    """Forecast the memory: a site holds its binned rows, and a few arrays of their logits."""
    bytes_per_row = 2 * len(setting.space.columns) + 4 * 8 * setting.classes
    held = setting.total_rows * bytes_per_row
    return Forecast(examples_drawn=setting.total_rows, other_bytes_held=held, partial=True)


@register("federated-trees", options=FederatedTreesOptions, forecast=forecast)
def federated_trees(net: Network) -> TreeEnsemble:
    """Boost trees that the sites propose, from sums over each leaf; no rows are sent."""
    counts = count_classes(net)
    prior = starting_model(net.setting, public_bins(net.setting), counts.totals())
    net.checkpoint(prior)
    _note_unused_rows(net, counts)
    if np.count_nonzero(counts.totals().counts) < 2:
        return prior
    start = agree_on_start(net, counts, agree_on_edges(net, counts))
    booster = Booster(net, counts, start)
    net.checkpoint(booster.model())
    try:
        return _boost_until_converged(net, booster)
    except LimitReached:
        net.checkpoint(booster.model())  # keeps the rounds since the last validation
        raise
    finally:
        net.report(boosting_rounds=booster.rounds, sites_asked=len(booster.sites))


def _boost_until_converged(net: Network, booster: "Booster") -> TreeEnsemble:
    options = FederatedTreesOptions.of(net.setting)
    scores = len(scored_classes(net.setting.classes))
    for rounds in validation_rounds(options.boosting_rounds):
        while booster.rounds < rounds:
            if not booster.add_round():
                return booster.model()
        if not booster.history:
            booster.leave_out_sites(options.coverage)
        booster.validate()
        net.checkpoint(booster.model())
        if should_stop(booster.history, net.setting.epsilon, scores):
            break
    return booster.model()


class Booster:
    """The center's side: the `sites` that it still asks, and the `history` of validation losses."""

    def __init__(self, net: Network, counts: LabelCounts, start: Shared[TreeEnsemble]) -> None:
        self.sites = counts.sites
        self.history: list[ValidationLoss] = []
        self._net = net
        self._schedule = ProposerSchedule(counts)
        self._sums = SumCollector(net, self.sites)
        self._states: list[Shared[BoostingState]] = [net.share(first_state, start)]

    @property
    def rounds(self) -> int:
        return len(self._states) - 1

    def add_round(self) -> bool:
        """Add one round's trees. Returns False if no site sent a tree, or none sent sums."""
        net, state = self._net, self._states[-1]
        trees = collect_proposals(net, self._schedule.next_turns(self.sites), state)
        if not net.read(trees):
            return False
        sums = self._sums.collect(SumLeaves(state, trees), self.sites)
        if not sums:
            return False
        self.sites = list(sums)
        steps = to_value_steps(np.sum(list(sums.values()), axis=0), net.setting.classes)
        with net.phase("values"):
            values = net.post(net.read(state).encode_values(steps))
        self._states.append(net.share(next_state, state, trees, values))
        return True

    def leave_out_sites(self, coverage: float) -> None:
        before = len(self.sites)
        residuals, turn_weights = self._sums.residuals, self._schedule.weights
        self.sites = choose_participants(self.sites, residuals, turn_weights, coverage)
        if left_out := before - len(self.sites):
            self._net.note(
                f"After {count_of(self.rounds, 'round')}, the center stopped asking "
                f"{count_of(left_out, 'site')} whose rows add least to the residuals. "
                "options.coverage = 1 asks every site to the end."
            )

    def validate(self) -> None:
        self.history.append(validate(self._net, self._states[-1], self.sites))

    def model(self) -> TreeEnsemble:
        """The latest model, unless validation has shown that an earlier one is better."""
        is_past_best = self.history and best_round(self.history) < self.history[-1].rounds
        rounds = best_round(self.history) if is_past_best else self.rounds
        return self._net.read(self._states[rounds]).averaged_model()


def _note_unused_rows(net: Network, counts: LabelCounts) -> None:
    total = setting_of(net).total_rows
    unused = 1 - counts.sizes.sum() / total
    if unused > NOTABLE_SHARE:
        min_rows = FederatedTreesOptions.of(net.setting).min_rows
        net.note(
            f"{unused:.0%} of the rows were not used, because their sites have fewer than "
            f"{min_rows:,} rows of their class (options.min_rows)."
        )
