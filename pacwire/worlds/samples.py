"""The sample files: scikit-learn's digits, and those that examples/make_samples.py generates."""

import os
from importlib.resources import files
from pathlib import Path

from pacwire.files.export import as_csv
from pacwire.files.writing import require_new_folder, write_new
from pacwire.worlds.labelled import digits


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
    require_new_folder(folder, contents)
    write_new({Path(folder) / name: data for name, data in contents.items()})
    return [Path(folder) / name for name in sorted(contents)]
