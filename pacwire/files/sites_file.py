"""The sites file, which says where each site keeps its table.

    [[site]]
    name = "north"
    table = "data/north.parquet"
    node = "north"

docs/site-files.md gives the format.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pacwire.errors import InputError, suggest
from pacwire.files.spellings import loose_key
from pacwire.files.toml_file import read_toml
from pacwire.files.uris import is_uri

FEWEST_SITES = 2
_KEYS = ("name", "table", "node")


class SiteEntry(NamedTuple):
    """`table` is a URI, or a path on the Ray node that has the label `site=node`."""

    name: str
    table: str
    node: str | None = None

    @property
    def has_uri(self) -> bool:
        return is_uri(self.table)


def read_sites_file(path: str | os.PathLike[str]) -> tuple[SiteEntry, ...]:
    """Read and check a sites file. None of the tables is opened."""
    if not isinstance(path, str | os.PathLike):
        raise InputError("The sites must be given as the name of a TOML file.")
    file = os.fspath(path)
    document = read_toml(file, "a TOML file of sites")
    listed = document.pop("site", None)
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise InputError(f"{file} needs a [[site]] section for each site, with a name and a table.")
    for key in document:
        raise InputError(f"{file} has {key!r} outside its [[site]] sections.")
    if len(listed) < FEWEST_SITES:
        raise InputError(f"{file} must list {FEWEST_SITES} sites or more.")
    sites = tuple(_read_entry(file, number, each) for number, each in enumerate(listed, 1))
    _require_distinct(file, sites)
    return sites


def _read_entry(file: str, number: int, keys: dict[str, Any]) -> SiteEntry:
    where = f"{file}, site {keys.get('name') or number!r}"
    for key, value in keys.items():
        if key not in _KEYS:
            raise InputError(f"{where} has an unknown key, {key!r}. {suggest(key, _KEYS)}")
        if not (isinstance(value, str) and value.strip()):
            raise InputError(f"{where}: {key} must be a text in quotes, and not empty.")
    for key in "name", "table":
        if key not in keys:
            raise InputError(f"{where} has no {key}.")
    site = SiteEntry(**{key: value.strip() for key, value in keys.items()})
    if site.node or site.has_uri:
        return site
    return site._replace(table=str(Path(file).parent.absolute() / Path(site.table).expanduser()))


def _require_distinct(file: str, sites: tuple[SiteEntry, ...]) -> None:
    names: set[str] = set()
    owners: dict[tuple[str, str | None], str] = {}
    for site in sites:
        if loose_key(site.name) in names:
            raise InputError(f"{file} has two sites named {site.name!r}.")
        names.add(loose_key(site.name))
        place = (site.table, None) if site.has_uri else (os.path.normpath(site.table), site.node)
        if (other := owners.setdefault(place, site.name)) != site.name:
            raise InputError(f"{file} gives the same table to {other!r} and {site.name!r}.")
