"""The order in which a sweep's values were given, kept beside its trials for `load` to follow."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pacwire.files.folder import Folder, Unreadable

FILE_NAME = ".pacwire-order.json"


def save_order(folder: Folder, points: Sequence[str]) -> None:
    """Record these configurations, by their digests, after any others from earlier sweeps."""
    given = set(points)
    earlier = [point for point in _read_order(folder) if point not in given]
    folder.write(FILE_NAME, json.dumps([*earlier, *points]).encode())


def in_order(
    folder: Folder, points: Sequence[str], settings: Sequence[Mapping[str, Any]]
) -> list[int]:
    """The positions of these configurations: as given if that is recorded, and then by value."""
    rank = {point: place for place, point in enumerate(_read_order(folder))}
    return sorted(
        range(len(points)),
        key=lambda i: (rank.get(points[i], len(rank)), _by_value(settings[i].values())),
    )


def _read_order(folder: Folder) -> list[str]:
    """Losing the order loses no result, so a missing or damaged file counts as empty."""
    try:
        return [str(point) for point in json.loads(folder.read(FILE_NAME) or b"[]")]
    except (Unreadable, ValueError, TypeError):
        return []


def _by_value(values: Iterable[Any]) -> list[tuple[list[float], str]]:
    """A sort key under which numbers, and lists of them, are not compared as text."""
    lists = [value if isinstance(value, list) else [value] for value in values]
    return [([x for x in items if isinstance(x, int | float)], str(items)) for items in lists]
