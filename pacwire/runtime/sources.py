"""Where pacwire's own code is, and which files are a user's."""

import sysconfig
from functools import cache
from importlib.resources import files
from pathlib import Path

# The checkout keeps these at its top level, and they are installed inside the package.
TOP_LEVEL_PACKAGES = ("center", "players", "protocol")


@cache
def own_folders() -> dict[str, Path]:
    """Each folder of our code, by its path inside the installed package."""
    packages = {"": "pacwire"} | {part: f"pacwire.{part}" for part in TOP_LEVEL_PACKAGES}
    return {part: Path(str(files(name))).resolve() for part, name in packages.items()}


def own_files() -> dict[Path, Path]:
    """Every file of the package, by its path inside it."""
    return {
        part / path.relative_to(folder): path
        for part, folder in own_folders().items()
        for path in folder.rglob("*")
        if path.is_file()
        and not {"__pycache__", *TOP_LEVEL_PACKAGES} & set(path.relative_to(folder).parts)
    }


def is_users(filename: str) -> bool:
    """Whether a source file is neither pacwire's nor installed with Python."""
    path = Path(filename).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    own = any(map(path.is_relative_to, [*own_folders().values(), _standard_library()]))
    return not (own or filename.startswith(("<frozen", "<string")))


@cache
def _standard_library() -> Path:
    return Path(sysconfig.get_path("stdlib")).resolve()
