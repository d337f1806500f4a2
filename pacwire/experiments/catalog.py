"""The bundled protocols by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pacwire.center.collaborative import (
    agnostic_boosting,
    boosting,
    centralized,
    local,
    local_doubling,
    on_demand,
    personalized,
    personalized_boosting,
    robust,
    send_all,
)
from pacwire.center.crowd import (
    good_labelers,
    interleaving,
    random_worker,
    self_keyed,
    three_step,
    vote_all,
)
from pacwire.center.forecast import Forecast
from pacwire.center.recorded import adaptive, all_labels, best_workers, fixed_redundancy
from pacwire.errors import InputError, suggest
from pacwire.experiments.user_code import load_function
from pacwire.protocol import CrowdSetting, RecordedSetting, Setting

ProtocolSource = str | Callable[[Any], Any]
Aim = Literal["worst", "mixture", "minimax", "workers", "labels"]
FAMILIES = {Setting: "collaborators", CrowdSetting: "a crowd", RecordedSetting: "a recorded crowd"}


@dataclass(frozen=True)
class Entry:
    """`check` refuses a setting that the protocol cannot run in, and returns any warnings."""

    function: Callable[[Any], Any]
    forecast: Callable[[Any], Forecast] | None
    summary: str = ""
    baseline: bool = False
    aim: Aim = "worst"
    check: Callable[[Any], list[str]] | None = None


def _entry(module: Any, summary: str, **traits: Any) -> Entry:
    """A module holds a function named after it, its `forecast`, and perhaps a `check_setting`."""
    function = getattr(module, module.__name__.rpartition(".")[2])
    check = getattr(module, "check_setting", None)
    return Entry(function, module.forecast, summary, check=check, **traits)


# Each family's first protocol is its plainest baseline, whose forecast is exact.
CATALOG: dict[type, dict[str, Entry]] = {
    Setting: {
        "local": _entry(local, "each player learns alone, at the bound", baseline=True),
        "local-doubling": _entry(
            local_doubling, "each doubles its sample until its own test accepts", baseline=True
        ),
        "send-all": _entry(send_all, "pool every example, learn once"),
        "personalized": _entry(
            personalized, "learn the mixture; whoever it suits leaves (Algorithms 2 and 4)"
        ),
        "centralized": _entry(centralized, "one classifier for everybody (Algorithms 3 and 5)"),
        "boosting": _entry(boosting, "learn the mixture by boosting (Algorithm 6)", aim="mixture"),
        "agnostic-boosting": _entry(
            agnostic_boosting, "boosting with capped weights, for noise", aim="mixture"
        ),
        "personalized-boosting": Entry(
            personalized_boosting.personalized_boosting,
            personalized_boosting.forecast_boosting,
            "personalized, sending few examples (Algorithm 7)",
            check=boosting.check_setting,
        ),
        "personalized-agnostic": Entry(
            personalized_boosting.personalized_agnostic,
            personalized_boosting.forecast_agnostic,
            "the same under light noise (Algorithm 8)",
            check=agnostic_boosting.check_setting,
        ),
        "robust": _entry(robust, "personalized, with adversarial players"),
        "on-demand": _entry(on_demand, "one lottery for players who disagree", aim="minimax"),
    },
    CrowdSetting: {
        "random-worker": _entry(random_worker, "a random worker labels each point", baseline=True),
        "vote-all": _entry(vote_all, "a majority vote on every point", baseline=True),
        "three-step": _entry(three_step, "vote on gold, pick the best workers, learn from them"),
        "self-keyed": _entry(self_keyed, "find a good worker with no gold and no known rates"),
        "interleaving": _entry(interleaving, "vote only on likely mistakes; prune when α ≤ ½"),
        "good-labelers": _entry(good_labelers, "find every good worker", aim="workers"),
    },
    RecordedSetting: {
        "all-labels": _entry(all_labels, "buy every recorded answer", baseline=True),
        "fixed-redundancy": _entry(fixed_redundancy, "a few random answers for each task"),
        "adaptive": _entry(adaptive, "ask the most informative worker, and stop when sure"),
        "best-workers": _entry(best_workers, "a pilot, then one answer each from the best"),
    },
}


def protocols() -> dict[str, str]:
    """The bundled protocols, each with a line that describes it."""
    return {
        name: f"for {FAMILIES[family]}: {entry.summary}"
        for family, entries in CATALOG.items()
        for name, entry in entries.items()
    }


def name_of(protocol: ProtocolSource) -> str:
    return protocol if isinstance(protocol, str) else getattr(protocol, "__name__", "custom")


def find(protocol: ProtocolSource, setting: object) -> Entry:
    if callable(protocol):
        return Entry(protocol, None)
    name, fitting = str(protocol), CATALOG[type(setting)]
    if name in fitting:
        return fitting[name]
    if ":" in name or name.endswith(".py"):
        return Entry(load_function(name), None)
    for family, entries in CATALOG.items():
        if name in entries:
            raise InputError(
                f"{name!r} is a protocol for {FAMILIES[family]}, and this world has "
                f"{FAMILIES[type(setting)]}. Choose from {', '.join(fitting)}."
            )
    raise InputError(f"Unknown protocol {name!r}. {suggest(name, protocols())}")
