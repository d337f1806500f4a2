"""Every protocol's predictions for new rows, side by side."""

import pandas as pd

from pacwire.files.table import TableSource
from pacwire.learning.hypotheses import Constant
from pacwire.results.classifiers import predict_with_notes
from pacwire.results.comparison import Comparison
from pacwire.worlds.world import World


def check_rows(world: World, rows: TableSource) -> list[str]:
    """Refuse rows that could not be labelled, before any protocol runs.

    Returns notes on how the rows differ from the world's table.
    """
    placeholders = dict.fromkeys(world.names or (), world.wrap_model(Constant(False)))
    _, notes = predict_with_notes(placeholders, rows)
    return notes


def predictions_of(comparison: Comparison, rows: TableSource) -> pd.DataFrame:
    """Each row's number and player, and its label by each protocol, on the first seed.

    A protocol that left some player without a classifier gets no column.
    """
    frame = pd.DataFrame()
    seed = comparison.results[0].seed
    for result in comparison.results:
        if result.seed == seed and len(result.classifiers) == len(result.players):
            predicted, _ = predict_with_notes(result.classifiers, rows)
            frame["player"] = predicted["player"]
            frame[result.protocol] = predicted["label"]
    return frame.reset_index()
