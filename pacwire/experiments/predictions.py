"""Every protocol's predictions for new rows, side by side."""

import pandas as pd

from pacwire.experiments.classifiers import predict_by_player
from pacwire.experiments.results import Comparison
from pacwire.experiments.worlds.world import World
from pacwire.files.table import TableSource
from pacwire.learning.hypotheses import Constant


def check_rows(world: World, rows: TableSource) -> None:
    """Refuse rows that could not be labelled, before any work is spent."""
    predict_by_player(dict.fromkeys(world.names or (), world.for_user(Constant(False))), rows)


def predictions_of(comparison: Comparison, rows: TableSource) -> pd.DataFrame:
    """Each row's number and player, and a column for each protocol that gave everybody one."""
    frame, seed = pd.DataFrame(), comparison.results[0].seed
    for result in comparison.results:
        if result.seed == seed and len(result.classifiers) == len(result.players):
            predicted = result.predict(rows)
            frame["player"], frame[result.protocol] = predicted["player"], predicted["label"]
    return frame.reset_index()
