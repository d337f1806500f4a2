"""Reads the text formats of machine-learning tools: Weka's ARFF, and libsvm."""

import io
import re
from pathlib import Path

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.cells import check_size

_COMMENTS = r"\s*+(?:[%#][^\r\n]*+\s*+)*+"
_NUMBER = r"[-+]?\.?\d[\d.eE+-]*+"
_ARFF_START = re.compile(rf"{_COMMENTS}@relation\s", re.IGNORECASE)
# A row is its label, then index:value for each feature that is not zero. Some rows have none.
_LIBSVM_START = re.compile(
    rf"{_COMMENTS}(?:{_NUMBER}[ \t]*[\r\n]+)*+"
    rf"{_NUMBER}(?:,\d+)*(?:[ \t]+(?:\d+|qid):{_NUMBER})++[ \t]*(?:#|[\r\n]|$)"
)


def is_arff(text: str) -> bool:
    return _ARFF_START.match(text) is not None


def read_arff(path: Path, text: str) -> pd.DataFrame:
    from scipy.io import arff

    check_size(path, text.count(","))
    try:
        rows, _ = arff.loadarff(io.StringIO(text, newline=None))
    except Exception as error:  # SciPy raises many kinds for what it does not support
        raise InputError(
            f"{path} is an ARFF file that cannot be read. It must not be sparse or have string "
            "attributes, and its values must be ASCII and match their attributes. Save it as CSV."
        ) from error
    return pd.DataFrame({name: rows[name].tolist() for name in rows.dtype.names})


def is_libsvm(text: str) -> bool:
    return _LIBSVM_START.match(text) is not None


def read_libsvm(path: Path, text: str, notes: list[str]) -> pd.DataFrame:
    """The columns are "label", and "x1", "x2", ... for the features with those indices."""
    from sklearn.datasets import load_svmlight_file

    try:
        features, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is a libsvm file that cannot be read ({error}). Each row must have one label, "
            "and indices that rise. Otherwise, save it as CSV."
        ) from None
    check_size(path, features.shape[0] * features.shape[1])
    frame = pd.DataFrame(features.toarray()).add_prefix("x")
    if 0 not in features.indices:  # most files count from 1
        frame = frame.drop(columns="x0")
    notes.append(
        f"Read {path} as a libsvm file. Its columns are 'label', and {frame.columns[0]!r} to "
        f"{frame.columns[-1]!r} for the features."
    )
    return pd.concat([pd.Series(labels, name="label"), frame], axis=1)
