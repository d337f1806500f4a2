"""One run's results, for every protocol and seed."""

import html
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pacwire.errors import some_of
from pacwire.results.header import Results
from pacwire.results.message_log import write_log
from pacwire.results.result import FORMAT, ROW, CurvePoint, row_of
from pacwire.results.standing_table import standing_table
from pacwire.results.summary import verdicts

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Results):
    """The `results` of a run, with its `scenario` and what was `known` to the center.

    `baseline` has the plainest baseline's `protocol`, the `unit` in which protocols are compared
    with it, and its `cost` by formula, which is exact, or None if it cannot run here.
    `inputs` is a digest of the contents of any input files, and `chosen` has the settings that
    are not at their defaults.
    """

    def __repr__(self) -> str:
        names = some_of(dict.fromkeys(result.protocol for result in self.results))
        return f"<Comparison: {len(self.results):,} trial(s) of {names}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        from pacwire.files.figures import as_image
        from pacwire.results.curve_figure import curve_figure

        sentences = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in verdicts(self))
        if self.results[0].aim != "excess":
            return str(self.frame().dropna(axis=1, how="all").to_html(max_rows=20)) + sentences
        table = str(pd.DataFrame(standing_table(self)).to_html(index=False))
        return table + sentences + as_image(curve_figure(self))

    def frame(self) -> "pd.DataFrame":
        """A row for each trial: its outcome, and its costs with any prediction."""
        import pandas as pd

        return pd.DataFrame(map(row_of, self.results))

    def curves(self) -> "pd.DataFrame":
        """A row for each checkpoint of each trial: its costs so far, and its error."""
        import pandas as pd

        rows = (
            {"protocol": r.protocol, "seed": r.seed, **p} for r in self.results for p in r.curve
        )
        return pd.DataFrame(rows, columns=["protocol", "seed", *CurvePoint.__annotations__])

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
            "read": self.read,
            "notes": self.notes,
            "verdicts": verdicts(self),
            "results": [ROW.dump_python(result, mode="json") for result in self.results],
        }
