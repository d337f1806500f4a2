"""Every protocol's predictions for new rows, side by side."""

import pandas as pd

from pacwire.files.table import TableSource
from pacwire.learning.hypotheses import Constant
from pacwire.results.classifiers import predict_by_player
from pacwire.results.comparison import Comparison
from pacwire.worlds.world import World


def check_rows(world: World, rows: TableSource) -> None:
    """Refuse rows that could not be labelled, before any work is spent."""
    predict_by_player(dict.fromkeys(world.names or (), world.wrap_model(Constant(False))), rows)


def predictions_of(comparison: Comparison, rows: TableSource) -> pd.DataFrame:
    """Each row's number and player, and a column for each protocol that gave everybody one."""
    frame = pd.DataFrame()
    seed = comparison.results[0].seed
    for result in comparison.results:
        if result.seed == seed and len(result.classifiers) == len(result.players):
            predicted = result.predict(rows)
            frame["player"] = predicted["player"]
            frame[result.protocol] = predicted["label"]
    return frame.reset_index()
