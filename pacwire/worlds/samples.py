"""The bundled sample files. examples/make_samples.py generates them; no person is in them."""

import os
from importlib.resources import files
from pathlib import Path

from pacwire.files.writing import require_new_folder, write_new


def write_samples(folder: str | os.PathLike[str]) -> list[Path]:
    """Copy small generated files, one for each kind of input, to a folder. Returns their paths."""
    bundled = (files("pacwire.worlds") / "sample_files").iterdir()
    contents = {file.name: file.read_bytes() for file in bundled}
    require_new_folder(folder, contents)
    write_new({Path(folder) / name: data for name, data in contents.items()})
    return [Path(folder) / name for name in sorted(contents)]
