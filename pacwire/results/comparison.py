"""One run's results, for every protocol and seed."""

import html
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pacwire.errors import InputError, count_of, some_of
from pacwire.results.header import Results
from pacwire.results.mean_table import mean_tables
from pacwire.results.message_log import write_log
from pacwire.results.model_choice import save_chosen_model
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.result import FORMAT, ROW, CurvePoint, row_of
from pacwire.results.summary import summarise
from pacwire.results.units import CURVE_UNITS, check_unit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Results):
    """The `results` of a run, with its `scenario` and what was `known` to the center.

    `baseline` has the `protocol` that costs are compared with, the `unit` of that comparison, and
    its `cost`: measured on a table, exact by formula elsewhere, and None if it cannot run.
    `rivals` are the trials of `local` and `send-all`, where they ran only to be compared with.
    `inputs` is a digest of the contents of any input files, `columns` says how a table was read,
    and `chosen` has the settings that are not at their defaults.
    """

    def __post_init__(self) -> None:
        name, unit = self.baseline["protocol"], self.baseline["unit"]
        for summary in summarise(self, with_rivals=True) if self.baseline["cost"] is None else ():
            if summary.protocol == name and summary.ran_to_the_end:
                object.__setattr__(self, "baseline", self.baseline | {"cost": summary.cost(unit)})

    @property
    def advice(self) -> dict[str, Any] | None:
        """The advised `protocol`, or None if none is, and the `reason` in three sentences.

        Only `collaborate`, `tradeoff` and `crowdsource` give advice. Elsewhere this is None.
        """
        return objective_of(self).advice(self)

    def __repr__(self) -> str:
        names = some_of(dict.fromkeys(result.protocol for result in self.results))
        return f"<Comparison: {count_of(len(self.results), 'trial')} of {names}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        from pacwire.files.figures import as_image
        from pacwire.results.curve_figure import curve_figure

        objective = objective_of(self)
        table = str(pd.DataFrame(objective.table(self)).to_html(index=False))
        sentences = [*objective.footnotes(self), *objective.verdicts(self)]
        text = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)
        return table + text + (as_image(curve_figure(self)) if objective.has_curves else "")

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

    def save_model(self, path: str | os.PathLike[str]) -> str:
        """Save the first seed's model of the only protocol, or else of the advised one.

        If none is advised, the protocol with the best score is taken.

        Args:
            path: A new file. One that exists is never replaced.

        Returns:
            A few sentences that say which model was saved.

        Example:
            >>> run = pacwire.tradeoff(
            ...     "tour/sites.csv", label="failed", protocols="one-shot", backend="inprocess",
            ...     rivals=False,
            ... )
            >>> run.save_model("run.pacwire")
            'Saved the model of one-shot, seed 0, to run.pacwire.'
        """
        return save_chosen_model(self, (self.advice or {}).get("protocol"), path)

    def figure(self, unit: str | None = None) -> Any:
        """Draw each protocol's score against its cost, as it learns.

        Args:
            unit: The axis: `uplink`, `downlink`, `link_bits` or `rounds`.

        Returns:
            A matplotlib figure. A line is the mean over the seeds, and its band their range.

        Example:
            >>> run = pacwire.run("digit-sites", protocols="one-shot", backend="inprocess")
            >>> run.figure("uplink").savefig("uplink.pdf")
        """
        from pacwire.results.curve_figure import curve_figure

        if (name := check_unit(unit)) and name not in CURVE_UNITS:
            raise InputError(f"Checkpoints do not record {unit}, but frontier({unit!r}) draws it.")
        return curve_figure(self, name)

    def frontier(self, unit: str | None = None) -> Any:
        """Draw where each protocol ended. A `Variant` whose options `vary` makes one line.

        Args:
            unit: The axis: `uplink`, `downlink`, or any field of `Cost`.

        Returns:
            A matplotlib figure of means over the seeds, with the standard deviation of the score.

        Example:
            >>> longer = pacwire.Variant("fedavg", vary={"rounds": [2, 4]})
            >>> run = pacwire.run("digit-sites", protocols=longer, backend="inprocess")
            >>> run.frontier("uplink").savefig("frontier.pdf")
        """
        from pacwire.results.frontier_figure import frontier_figure

        return frontier_figure([({}, self)], check_unit(unit))

    def table(self, unit: str | None = None) -> "pd.DataFrame":
        """Tabulate each protocol's score and costs, as mean ± standard deviation over the seeds.

        Args:
            unit: The cost in which to give the way to the target, if not the usual one.

        Returns:
            A row of text for each protocol.

        Example:
            >>> run = pacwire.run("blocks", protocols="local", trials=2, backend="inprocess")
            >>> run.table()["examples drawn"].tolist()
            ['2,670,016 ± 0']
        """
        import pandas as pd

        return pd.DataFrame(mean_tables([self], check_unit(unit))[0])

    def to_latex(self, unit: str | None = None) -> str:
        """Give `table(unit)` as LaTeX, with the names escaped.

        Args:
            unit: As for `table`.

        Returns:
            A `tabular` environment. It has booktabs' rules if that package is loaded.

        Example:
            >>> run = pacwire.run("blocks", protocols="local", backend="inprocess")
            >>> "local & " in run.to_latex()
            True
        """
        from pacwire.files.latex import as_latex

        return as_latex(self.table(unit)).decode()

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
            "columns": self.columns,
            "notes": self.notes,
            "verdicts": objective_of(self).verdicts(self),
            "advice": self.advice,
            "results": [ROW.dump_python(result, mode="json") for result in self.results],
            "rivals": [ROW.dump_python(result, mode="json") for result in self.rivals],
        }
