"""Shows how each column of the label files was read."""

import pandas as pd

from pacwire.errors import some_of
from pacwire.files.crowd.label_file import LabelSources, list_sources, read_each_file
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.table import name_of

EXAMPLES_SHOWN = 3


def describe_columns(sources: LabelSources, request: LabelOptions) -> pd.DataFrame:
    """A row for each column of each file: its role, distinct values, blanks and commonest values.

    An export's nested JSON is shown as the columns that it was unpacked into.
    """
    listed = list_sources(sources)
    described = []
    for source, part in zip(listed, read_each_file(listed, request), strict=True):
        for name, column in part.source.items():
            counts = column[column != ""].value_counts()
            described.append(
                {
                    "file": name_of(source),
                    "column": name,
                    "role": part.roles.get(name, "not used"),
                    "distinct": len(counts),
                    "blanks": int((column == "").sum()),
                    "examples": some_of(counts.index[:EXAMPLES_SHOWN]),
                }
            )
    return pd.DataFrame(described)
