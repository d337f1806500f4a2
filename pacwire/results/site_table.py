"""Each site's score on its own test rows, and what it disclosed, as the cells of tables."""

from pacwire.learning.metrics import METRICS, Metric
from pacwire.results.header import Results
from pacwire.results.result import PlayerResult
from pacwire.results.summary import ProtocolSummary, mean_of, summarise


def site_table(run: Results) -> list[dict[str, str]]:
    """A row for each site and a column for each protocol, or no rows if the sites are simulated."""
    summaries = [each for each in summarise(run, with_rivals=True) if _has_site_scores(each)]
    world = run.scenario["world"]
    has_a_file_each = world["kind"] == "site-files" or isinstance(world.get("path"), list)
    are_real = has_a_file_each or world.get("player") or run.known.get("rows")
    if not (summaries and are_real):
        return []
    metric = METRICS[summaries[0].averaged[0].metric or "error"]
    rows = []
    for site, player in enumerate(summaries[0].averaged[0].players):
        test_rows = mean_of(each.test_rows for each in _outcomes(summaries[0], site)) or 0
        row = {f"{metric.title} at site": player.name, "test rows": f"{test_rows:,.0f}"}
        rows.append(row | {s.protocol: _cell(_outcomes(s, site), metric) for s in summaries})
    return rows


def disclosure_table(run: Results) -> list[dict[str, str]]:
    """For each protocol, what left which sites in any trial, and who received it."""
    rows = []
    for summary in summarise(run, with_rivals=True):
        players = [p for r in summary.results for p in r.players if p.disclosed is not None]
        senders: dict[tuple[str, str], dict[str, None]] = {}
        for player in players:
            for disclosure in (player.disclosed or {}).items():
                senders.setdefault(disclosure, {})[player.name] = None
        everybody = {player.name for player in players}
        for (content, receivers), names in senders.items():
            who = "every site" if set(names) == everybody else ", ".join(names)
            rows.append((summary.protocol, content, who, receivers))
        if players and not senders:
            rows.append((summary.protocol, "nothing", "–", "–"))
    return [dict(zip(("protocol", "disclosed", "by", "to"), row, strict=True)) for row in rows]


def _has_site_scores(summary: ProtocolSummary) -> bool:
    return any(player.test_rows for result in summary.averaged for player in result.players)


def _outcomes(summary: ProtocolSummary, site: int) -> list[PlayerResult]:
    return [result.players[site] for result in summary.averaged if result.players]


def _cell(outcomes: list[PlayerResult], metric: Metric) -> str:
    if (score := mean_of(each.score for each in outcomes)) is None:
        return "–"
    return metric.format(score) + ("" if all(each.assigned for each in outcomes) else "*")
