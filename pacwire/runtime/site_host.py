"""The host of one real site. Its test rows, its own model and its errors' messages stay with it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.metrics import Predictions
from pacwire.learning.sample import Indices, Weights
from pacwire.learning.score_sums import COARSE_EDGES, FINE_EDGES, ScoreSums, pool_neighbours
from pacwire.players.sources import Site
from pacwire.players.spending_record import Refusal
from pacwire.protocol import Halt, Setting
from pacwire.runtime.error_context import add_context
from pacwire.runtime.hosts import CollaboratorHost

JACKKNIFE_BLOCKS = 20
FEWEST_ROWS_IN_A_SUM = 5


class SplitSite(NamedTuple):
    """A site's rows for one seed. Test rows with the same number in `units` are not independent."""

    training: Sample
    test: Sample
    units: Indices


class SiteScore(NamedTuple):
    """`sums` has a row for each block of test rows. Without a model, they are those of a guess."""

    sums: Weights
    has_model: bool


def score_layout(setting: Setting) -> ScoreSums:
    is_private = setting.privacy.epsilon is not None
    return ScoreSums(setting.metric, COARSE_EDGES if is_private else FINE_EDGES)


class SiteHost(CollaboratorHost):
    """`memory` is what the player knows at the start, besides its rows."""

    def __init__(
        self, setting: Setting, site: int, rows: SplitSite, seed: int, memory: Mapping[str, Any]
    ) -> None:
        super().__init__(setting, {site: Site(rows.training)}, seed)
        self._players[site].memory.update(memory)
        self._setting = setting
        self._site = site
        self._rows = rows

    def score(self, model: Hypothesis | None, may_use_own: bool) -> SiteScore | None:
        """Score the center's model or, if it has none, the one that the site kept."""
        own = self.final_models().get(self._site)
        if self._setting.privacy.epsilon is not None:
            # One training row can change a site's own model at will, so no noise could hide it.
            return None if model is None else self._score_privately(model)
        if model is None and own and may_use_own:
            model = own.classifier
        test, layout = self._rows.test, score_layout(self._setting)
        if len(test) < FEWEST_ROWS_IN_A_SUM:
            return None
        predictions, blocks = self._predict(model), self._blocks()
        if layout.metric.name == "auc" and predictions.probabilities is not None:
            by_class = [
                pool_neighbours(p, FEWEST_ROWS_IN_A_SUM) for p in predictions.probabilities.T
            ]
            predictions = Predictions(predictions.labels, np.transpose(by_class))
        in_block = (np.flatnonzero(blocks == block) for block in range(JACKKNIFE_BLOCKS))
        sums = [layout.of(test.labels[rows], predictions[rows]) for rows in in_block]
        return SiteScore(np.array(sums), model is not None)

    def _score_privately(self, model: Hypothesis) -> SiteScore | None:
        layout = score_layout(self._setting)
        sums = layout.of(self._rows.test.labels, self._predict(model))
        try:
            noisy = self._accounts[self._site].release_test_sums(sums, layout.sensitivity)
        except Refusal:
            return None
        return SiteScore(noisy[None], has_model=True)

    def _predict(self, model: Hypothesis | None) -> Predictions:
        metric, points = self._setting.metric, self._rows.test.points
        if model is None or not len(points):
            even = np.full((len(points), metric.classes), 1 / metric.classes)
            guesses = np.zeros(len(points), np.int64)
            return Predictions(guesses, even if metric.needs_probabilities else None)
        predictions = metric.predictions(model, points)
        if not np.isin(predictions.labels, range(metric.classes)).all():
            raise ProtocolError(f"{type(model).__name__}.predict gave a label that is no class")
        return predictions

    def _blocks(self) -> Indices:
        """Each test row's block. A small site fills only a few, and other sites fill others."""
        _, units, sizes = np.unique(self._rows.units, return_inverse=True, return_counts=True)
        count = min(JACKKNIFE_BLOCKS, len(sizes), len(units) // FEWEST_ROWS_IN_A_SUM)
        while np.bincount(units % count).min() < FEWEST_ROWS_IN_A_SUM:
            count -= 1
        blocks: Indices = (units % count + self._site * count) % JACKKNIFE_BLOCKS
        return blocks

    def _describe_failure(self, error: Exception, player: int) -> Exception:
        if isinstance(error, Halt):
            return error
        return add_context(without_message(error), f"site {self._setting.name_of(player)}")


def without_message(error: Exception) -> ProtocolError:
    """The error as it may leave a site: a message from other code could quote the rows."""
    if isinstance(error, ProtocolError) and error.__context__ is None:
        return error
    what = str(error).partition(": ")[0] if isinstance(error, ProtocolError) else None
    message = f"{what or type(error).__name__}, whose message stays at the site"
    return ProtocolError(message).with_traceback(error.__traceback__)
