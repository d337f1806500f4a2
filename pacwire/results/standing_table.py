"""Where each protocol stands, as the cells of a table."""

from collections.abc import Callable

from pacwire.results.header import Results
from pacwire.results.standings import THINGS, Standing, standings, tolerance


def _number(value: float | None, style: str = ",.0f") -> str:
    return "–" if value is None else format(value, style)


def _to_target(standing: Standing) -> str:
    if standing.to_target is not None or not standing.reached:
        return "never" if standing.to_target is None else _number(standing.to_target)
    return f"on {len(standing.reached)} of {len(standing.results)} seeds"


def _error(standing: Standing) -> str:
    unfinished = sorted({result.status for result in standing.results} - {"ok"})
    return _number(standing.error, ".1%") + (f" ({', '.join(unfinished)})" if unfinished else "")


def _rows_sent(standing: Standing) -> str:
    if standing.moves_rows:
        return _number(standing.mean(lambda result: result.cost.examples_sent)) + " rows"
    if not standing.scored:
        return "–"
    return "models" if standing.cost else "nothing"


def standing_table(run: Results) -> list[dict[str, str]]:
    unit = run.baseline["unit"]
    columns: dict[str, Callable[[Standing], str]] = {
        "protocol": lambda s: s.protocol,
        f"{THINGS[unit]} to within {tolerance(run)}": _to_target,
        "stopped at": lambda s: _number(s.cost),
        "with error": _error,
    }
    if unit == "total_bits":
        columns["uplink"] = lambda s: _number(s.mean(lambda r: r.uplink_bits))
        columns["downlink"] = lambda s: _number(s.mean(lambda r: r.downlink_bits))
        columns["it sent"] = _rows_sent
    if price := run.scenario["world"].get("price"):
        columns["costing"] = lambda s: _number(price * s.cost, ",.2f")
    if unit == "labels":
        columns["busiest worker"] = lambda s: _number(
            s.mean(lambda r: max(r.load.values(), default=0))
        )
    columns["rounds"] = lambda s: _number(s.mean(lambda r: r.cost.rounds))
    return [{title: cell(each) for title, cell in columns.items()} for each in standings(run)]
