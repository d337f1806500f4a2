"""A sweep's fitted slopes as a table of text, beside the slopes that theory gives."""

import pandas as pd

from pacwire.results.objectives.lookup import objective_of
from pacwire.studies.grid import Sweep


def slope_table(sweep: Sweep, unit: str | None = None) -> pd.DataFrame:
    """A row for each varied quantity and protocol. It is empty where no theory gives the cost."""
    has_theory = not objective_of(sweep.comparisons[0]).has_curves
    rows = [
        (
            f"{row.against} ({row.at})" if row.at else row.against,
            row.protocol,
            _slope(row.slope),
            "–" if pd.isna(row.low) else f"{_slope(row.low)} to {_slope(row.high)}",
            _slope(row.theorem),
            _slope(row.theory),
        )
        for row in (sweep.slopes(unit).itertuples() if has_theory else ())
    ]
    columns = ["against", "protocol", "log-log slope", "95% interval", "theorem", "our forecast"]
    return pd.DataFrame(rows, columns=columns)


def _slope(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:z.2f}"
