"""Agreeing on the columns when no schema declares them.

Each site describes its columns: their names, their types, and the categories that several of its
rows have. It gives no range, because the ends of a range are values of single rows.
"""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from pacwire.errors import InputError, some_of
from pacwire.files.features.declared import DeclaredRange, match_levels
from pacwire.files.features.numbers import LARGEST_NUMBER
from pacwire.files.schema import TableSchema
from pacwire.files.schema_file import SchemaFile
from pacwire.files.text import fold

Description = dict[str, Any]
"""One column: its `type`, and perhaps its `levels`, `unit`, `decimal`, `day_first` or `offset`."""

FEWEST_ROWS_OF_A_LEVEL = 5
BLANK, ROW_ID, TEXT = "blank", "row id", "text"
_WIDEST_RANGES: dict[str, dict[str, Any]] = {
    "number": {"low": -LARGEST_NUMBER, "high": LARGEST_NUMBER},
    "date": {"low": date(100, 1, 1), "high": date(9900, 1, 1)},
}


def to_bytes(columns: Mapping[str, Description]) -> bytes:
    return zlib.compress(json.dumps(columns, separators=(",", ":")).encode(), 9, wbits=-15)


def from_bytes(packed: bytes) -> dict[str, Description]:
    columns: dict[str, Description] = json.loads(zlib.decompress(packed, wbits=-15))
    return columns


@dataclass(frozen=True, eq=False)
class AgreedColumns(SchemaFile):
    """A schema that the sites agreed on. Some of them lack the `optional` columns."""

    optional: tuple[str, ...]
    message: bytes

    def table_schema(self, *args: Any, **keywords: Any) -> TableSchema:
        schema = super().table_schema(*args, **keywords)
        features = tuple(
            replace(each, offset=self.columns[each.name].get("offset", 0.0))
            if isinstance(each, DeclaredRange)
            else each
            for each in schema.features
        )
        return replace(schema, features=features, optional_columns=self.optional)


def agree(described: Mapping[str, bytes], label: str) -> tuple[AgreedColumns, list[str]]:
    """The columns that follow from each site's description, and notes on where sites disagree."""
    spellings: dict[str, str] = {}
    views: dict[str, dict[str, Description]] = {}
    for site, packed in described.items():
        for name, description in from_bytes(packed).items():
            views.setdefault(spellings.setdefault(fold(name), name), {})[site] = description

    agreed, optional, notes = {}, [], []
    for name, by_site in views.items():
        if fold(name) == fold(label):
            agreed[name] = _agree_on_label(name, by_site)
        elif reason := _reason_to_leave_out(list(by_site.values())):
            notes.append(f"Left out column {name!r}: {reason}")
        else:
            agreed[name] = _agree_on_feature(name, by_site)
            notes += _describe_disjoint_levels(name, by_site)
            if lacking := [site for site in described if site not in by_site]:
                optional.append(name)
                notes.append(
                    f"Column {name!r} is missing at {some_of(lacking)}, so is blank there."
                )
    declarations = {name: _as_declaration(each) for name, each in agreed.items()}
    columns = AgreedColumns("The sites' tables", declarations, tuple(optional), to_bytes(agreed))
    return columns, notes


def _reason_to_leave_out(views: Sequence[Description]) -> str | None:
    types = {each["type"] for each in views}
    if ROW_ID in types:
        return "it looks like a row id. To learn from it, give it to --keep."
    if types == {BLANK}:
        return "every row is blank."
    if types & _WIDEST_RANGES.keys() or any(each.get("levels") for each in views):
        return None
    if TEXT in types:
        return "sites that open their own tables cannot learn from free text or lists."
    return f"no site has {FEWEST_ROWS_OF_A_LEVEL} rows of one value. Declare it with --schema."


def _agree_on_feature(name: str, by_site: Mapping[str, Description]) -> Description:
    filled = {site: each for site, each in by_site.items() if each["type"] != BLANK}
    site_with = {_kind_of(each): site for site, each in filled.items()}
    if len(site_with) > 1:
        holdings = " and ".join(f"{kind} at {site!r}" for kind, site in site_with.items())
        raise InputError(
            f"Column {name!r} holds {holdings}. Write it alike, read odd values as blank with "
            "--missing, or give it to --categorical or --drop."
        )
    views = list(filled.values())
    if views[0]["type"] not in _WIDEST_RANGES:
        return {"type": "category", "levels": _all_levels(views)}
    units = {each["unit"]: site for site, each in filled.items() if "unit" in each}
    if len(units) > 1:
        holdings = " and ".join(f"in {unit} at {site!r}" for unit, site in units.items())
        raise InputError(f"Column {name!r} is {holdings}. Convert it to one unit, or --drop it.")
    agreed: Description = {}
    for key in "type", "unit", "offset", "decimal", "day_first":
        values = [each[key] for each in views if key in each]
        if values and (key == "offset" or len(set(values)) == 1):
            agreed[key] = values[0]
    return agreed


def _kind_of(description: Description) -> str:
    return {"number": "numbers", "date": "dates"}.get(description["type"], "words")


def _agree_on_label(name: str, by_site: Mapping[str, Description]) -> Description:
    for first, second in _disjoint_pairs(by_site):
        raise InputError(
            f"The label {name!r} is {some_of(by_site[first]['levels'])} at {first!r}, and "
            f"{some_of(by_site[second]['levels'])} at {second!r}. If those are the same outcomes, "
            "write them alike. If not, declare them all with --schema."
        )
    levels = _all_levels(list(by_site.values()))
    if len(levels) < 2:
        raise InputError(
            f"The label {name!r} needs two classes or more, and a site names a class only if it "
            f"has {FEWEST_ROWS_OF_A_LEVEL} rows of it. Declare rarer classes with --schema."
        )
    return {"type": "category", "levels": levels}


def _all_levels(views: Sequence[Description]) -> list[str]:
    """A level that another site spells differently, as `Y` for `yes`, is listed once."""
    levels: list[str] = []
    for own in sorted((each.get("levels", []) for each in views), key=len, reverse=True):
        known = match_levels(own, levels)
        levels += [level for level in own if level not in known]
    return sorted(levels)


def _disjoint_pairs(by_site: Mapping[str, Description]) -> Iterator[tuple[str, str]]:
    """A site whose several levels no other site has, and one of those others."""
    levels = {
        site: each["levels"] for site, each in by_site.items() if len(each.get("levels", ())) > 1
    }
    for site, own in levels.items():
        others = [other for other in levels if other != site]
        if others and not any(match_levels(own, levels[other]) for other in others):
            yield site, others[0]


def _describe_disjoint_levels(name: str, by_site: Mapping[str, Description]) -> list[str]:
    return [
        f"Column {name!r} has categories at {site!r} that no other site has. If they are other "
        "spellings, write them alike."
        for site, _ in _disjoint_pairs(by_site)
    ][:1]


def _as_declaration(description: Description) -> Description:
    keys = {key: value for key, value in description.items() if key != "type"}
    return keys | _WIDEST_RANGES.get(description["type"], {})
