"""The sample files: scikit-learn's digits, made-up loans, and those of examples/make_samples.py."""

import os
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from pacwire.files.export import as_csv
from pacwire.files.writing import require_new_folder, write_new
from pacwire.worlds.labelled import digits

LOANS = 12_000
BRANCHES = ["airport", "centre", "docks", "east", "hills", "north", "river", "west"]
RISK_OF_PURPOSE = {"business": 1.0, "car": -0.5, "home": -1.0, "study": 0.0, "travel": 0.5}


def write_samples(folder: str | os.PathLike[str]) -> list[Path]:
    """Write the small sample files that the manual uses, one for each kind of input.

    Args:
        folder: Where to write them. It is created if need be. If it already holds a file with one
            of their names, that is an error and nothing is written.

    Returns:
        The paths of the new files, in alphabetical order.

    Example:
        >>> paths = pacwire.write_samples("samples")
        >>> paths[0].as_posix()
        'samples/digits.csv'
    """
    bundled = (files("pacwire.worlds") / "sample_files").iterdir()
    contents = {file.name: file.read_bytes() for file in bundled}
    contents["digits.csv"] = as_csv(digits())
    contents["loans.csv"] = as_csv(_made_up_loans())
    require_new_folder(folder, contents)
    write_new({Path(folder) / name: data for name, data in contents.items()})
    return [Path(folder) / name for name in sorted(contents)]


def _made_up_loans() -> pd.DataFrame:
    """Loans at eight branches of a bank. The table is too large to ship, so it is generated."""
    rng = np.random.default_rng(0)
    branch = rng.choice(len(BRANCHES), LOANS, p=rng.dirichlet(np.full(len(BRANCHES), 5)))
    age = rng.integers(18, 80, LOANS)
    income = rng.lognormal(10.2 + 0.05 * branch, 0.4)
    amount = rng.lognormal(9.2, 0.6, LOANS)
    savings = rng.lognormal(8, 1, LOANS)
    late_payments = rng.poisson(1, LOANS)
    purpose = rng.choice(list(RISK_OF_PURPOSE), LOANS)
    risk = (
        3 * np.log(3 * amount / income)
        + 4 * ((late_payments >= 2) & (savings < 3000))
        + np.where(age < 35, 3, -2) * pd.Series(purpose).map(RISK_OF_PURPOSE).to_numpy()
        + 3 * np.cos(age / 7)
    )
    columns = {
        "branch": np.array(BRANCHES)[branch],
        "age": age,
        "income": income.round(2),
        "amount": amount.round(2),
        "savings": savings.round(2),
        "late_payments": late_payments,
        "purpose": purpose,
        "defaulted": np.where(risk + rng.logistic(0, 0.5, LOANS) > 1, "yes", "no"),
    }
    return pd.DataFrame(columns)
