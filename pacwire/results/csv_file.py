"""Writing a table of trials as CSV, over an earlier copy of it but never over a user's file."""

import re
from pathlib import Path

import pandas as pd

from pacwire.files.export import as_csv
from pacwire.files.writing import Location, write_new

# Columns that differ from one sweep to the next: the varied settings, and the forecasts.
_OPTIONAL_COLUMN = re.compile(r"epsilon|delta|inputs|(world|options|limits)\..*|predicted_\w+")
_REQUIRED_COLUMNS = {"protocol", "seed", "transcript"}


def write_trials_csv(trials: pd.DataFrame, path: Location) -> None:
    """Write the table. A file that is already there must be empty, or such a table itself."""
    write_new({path: as_csv(trials)}, replaces=lambda old: _is_replaceable(old, trials))


def _is_replaceable(path: Path, trials: pd.DataFrame) -> bool:
    """False if the file has a column that we do not write, or text where we write numbers."""
    if path.stat().st_size == 0:
        return True
    try:
        old = pd.read_csv(path)
    except ValueError:
        return False
    columns = {name for name in old.columns if not _OPTIONAL_COLUMN.fullmatch(name)}
    numeric = columns & set(trials.select_dtypes("number"))
    return _REQUIRED_COLUMNS <= columns <= set(trials) and numeric <= set(
        old.select_dtypes("number")
    )
