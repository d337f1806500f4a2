"""What passes between the center and a host of workers. None of it is charged or hashed."""

from typing import Literal, NamedTuple

from pacwire.learning import Grid

Wanted = Literal["answers", "waits", "truth"]


CLOCK = Grid(2**62)  # the space of round numbers


class Frame(NamedTuple):
    """(worker, point) rows for one host of a crowd. For `waits`, the points are rounds."""

    wanted: Wanted
    workers: bytes
    points: bytes
