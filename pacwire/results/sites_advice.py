"""What someone with a table at several sites should do, in words."""

from pacwire.results.header import Results
from pacwire.results.standings import (
    cheapest,
    cheapest_to_stop,
    closest,
    gap,
    hindsight,
    references,
    standings,
    times,
    tolerance,
)


def sites_verdicts(run: Results) -> list[str]:
    everybody = standings(run)
    sentences = list(references(run))
    aim = f"within {tolerance(run)} of pooled"
    if not (winner := cheapest(everybody)):
        sentences.append(f"No protocol came {aim} on every seed. {closest(everybody)}")
    elif not winner.to_target:
        sentences.append(f"{winner.protocol} is {aim} without sending anything.")
    else:
        against = f", {times(winner.to_target, run.baseline['cost'])} send-all"
        rival = "" if winner.protocol == "send-all" else against
        sentences.append(
            f"Cheapest {aim}: {winner.protocol}, at {winner.to_target:,.0f} bits{rival}."
        )
        if len(winner.results[0].curve) > 1:
            sentences.append(hindsight(winner))
    by_stop = cheapest_to_stop(everybody, run.scenario["epsilon"])
    if by_stop and by_stop is not winner:
        sentences.append(
            f"By where they stop, the cheapest is {by_stop.protocol}: {by_stop.cost:,.0f} bits, "
            f"{gap(by_stop)}."
        )
    private = [each for each in everybody if each.scored and not each.moves_rows]
    if winner and not winner.moves_rows:
        sentences.append(f"{winner.protocol} moves no rows.")
    elif private and any(each.moves_rows for each in everybody):
        if best := cheapest(private):
            found = f"the cheapest is {best.protocol}, at {best.to_target:,.0f} bits."
        else:
            found = f"none came {aim} on every seed. {closest(private)}"
        sentences.append(
            f"Posted rows are not private. Of the protocols that move no rows, {found}"
        )
    elif winner and winner.moves_rows:
        sentences.append("Posted rows are not private. To move none, try fedavg or one-shot.")
    for each in everybody:
        if each.protocol != "send-all" and each.cost > run.baseline["cost"]:
            spent = times(each.cost, run.baseline["cost"])
            sentences.append(
                f"{each.protocol} loses to send-all: its bits were {spent} all the rows'."
            )
    return sentences
