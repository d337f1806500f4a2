"""Which of a run's models is saved."""

import math
import os
from collections.abc import Sequence
from statistics import fmean

from pacwire.learning.metrics import METRICS
from pacwire.results.header import Results
from pacwire.results.result import Result

LOCAL = "local"


def save_chosen_model(run: Results, advised: str | None, path: str | os.PathLike[str]) -> str:
    """Save the only protocol's model, or else the advised one, or else the best. Say which."""
    trials: dict[str, list[Result]] = {}
    for result in [*run.results, *run.rivals]:
        trials.setdefault(result.protocol, []).append(result)
    named = list(dict.fromkeys(result.protocol for result in run.results))
    stays_at_sites = LOCAL if run.scenario["world"]["kind"] == "site-files" else None
    if len(named) == 1:
        protocol, why = named[0], ""
    elif advised is not None and advised != stays_at_sites:
        protocol, why = advised, f"{advised} is the advised protocol. "
    else:
        named = [name for name in named if name != stays_at_sites]
        private = [name for name in named if _has_spent_privacy(trials[name][0])]
        protocol = min(private or named, key=lambda name: _mean_loss(trials[name]))
        among = "the private protocols" if private else "those that ran"
        reason = "The advised models stay at the sites" if advised else "No protocol is advised"
        why = f"{reason}, so {protocol} was chosen as the best of {among}. "
    sentences = why + trials[protocol][0].save_model(path)
    rules = run.scenario.get("privacy", {})
    if rules.get("epsilon") is None:
        return sentences
    if not _has_spent_privacy(trials[protocol][0]):
        return f"{sentences} The privacy guarantee does not cover this file."
    if rules["noise"] != "secure":
        return f"{sentences} Its noise came from the seed, so it only simulates a private model."
    return sentences


def _has_spent_privacy(result: Result) -> bool:
    return result.privacy is not None and result.privacy["epsilon"] > 0


def _mean_loss(results: Sequence[Result]) -> float:
    scores = [each.score for each in results if each.score is not None]
    if results[0].score is None:
        return math.inf
    return METRICS[results[0].metric or "error"].loss(fmean(scores))
