"""One run's results, for every protocol and seed."""

import os
from dataclasses import dataclass
from typing import Any

from pacwire.results.header import Results
from pacwire.results.message_log import write_log
from pacwire.results.result import FORMAT, ROW
from pacwire.results.summary import verdicts


@dataclass(frozen=True, kw_only=True)
class Comparison(Results):
    """The `results` of a run, with its `scenario` and what was `known` to the center.

    `baseline` has the plainest baseline's `protocol`, the `unit` in which protocols are compared
    with it, and its `cost` by formula, which is exact, or None if it cannot run here.
    `inputs` is a digest of the contents of any input files, and `chosen` has the settings that
    are not at their defaults.
    """

    def write_log(self, path: str | os.PathLike[str]) -> None:
        """Write every result's message log to a new file, as JSON Lines."""
        write_log((line for result in self.results for line in result.messages()), path)

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return {
            "format": FORMAT,
            "scenario": self.scenario,
            "known": self.known,
            "baseline": self.baseline,
            "notes": self.notes,
            "verdicts": verdicts(self),
            "results": [ROW.dump_python(result, mode="json") for result in self.results],
        }
