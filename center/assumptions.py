"""What a protocol takes for granted, as data that is checked before it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Assumption:
    """A `statement` that is true of a setting where `holds(setting)`.

    Where it is false the run gets a note or, if it is `required`, is refused. `otherwise` is that
    sentence, or a function of the setting that gives it.
    """

    statement: str
    holds: Callable[[Any], Any]
    otherwise: str | Callable[[Any], str] = ""
    required: bool = False

    def complaint(self, setting: Any) -> str:
        """What to tell the user where it does not hold."""
        sentence = self.otherwise(setting) if callable(self.otherwise) else self.otherwise
        return sentence or f"It assumes that {self.statement}, which is not so here."
