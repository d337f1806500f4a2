"""What passes between the center and a host of workers. None of it is charged or hashed."""

from typing import Literal, NamedTuple

from pacwire.learning import Grid

FrameKind = Literal["answers", "waits", "truth"]


CLOCK = Grid(2**62)  # the space of round numbers


class Frame(NamedTuple):
    """Packed (worker, point) pairs for one host of a crowd, and what is `wanted` for each.

    That is the worker's answer, the point's true label, or how long the worker takes to appear.
    For the last, the points are round numbers.
    """

    wanted: FrameKind
    workers: bytes
    points: bytes
