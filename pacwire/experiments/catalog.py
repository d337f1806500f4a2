"""The bundled protocols by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pacwire.center.collaborative import local, local_doubling, personalized, send_all
from pacwire.center.crowd import random_worker, three_step, vote_all
from pacwire.center.forecast import Forecast
from pacwire.errors import InputError, suggest
from pacwire.protocol import CrowdSetting, Setting

ProtocolSource = str | Callable[[Any], Any]
FAMILIES = {Setting: "collaborators", CrowdSetting: "a crowd"}


@dataclass(frozen=True)
class Entry:
    function: Callable[[Any], Any]
    forecast: Callable[[Any], Forecast] | None
    summary: str = ""
    baseline: bool = False


CATALOG: dict[type, dict[str, Entry]] = {
    Setting: {
        "local": Entry(
            local.local, local.forecast, "each player learns alone, at the bound", baseline=True
        ),
        "local-doubling": Entry(
            local_doubling.local_doubling,
            local_doubling.forecast,
            "each player doubles its sample until its own test accepts",
            baseline=True,
        ),
        "send-all": Entry(send_all.send_all, send_all.forecast, "pool every example, learn once"),
        "personalized": Entry(
            personalized.personalized,
            personalized.forecast,
            "learn the mixture; whoever it suits leaves (Algorithms 2 and 4)",
        ),
    },
    CrowdSetting: {
        "random-worker": Entry(
            random_worker.random_worker,
            random_worker.forecast,
            "one random worker labels each point",
            baseline=True,
        ),
        "vote-all": Entry(
            vote_all.vote_all, vote_all.forecast, "a majority vote on every point", baseline=True
        ),
        "three-step": Entry(
            three_step.three_step,
            three_step.forecast,
            "vote on gold points, pick the best workers, learn from them",
        ),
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


def find(protocol: ProtocolSource, setting: Setting | CrowdSetting) -> Entry:
    if callable(protocol):
        return Entry(protocol, None)
    fitting = CATALOG[type(setting)]
    if isinstance(protocol, str) and protocol in fitting:
        return fitting[protocol]
    for family, entries in CATALOG.items():
        if isinstance(protocol, str) and protocol in entries:
            raise InputError(
                f"{protocol!r} is a protocol for {FAMILIES[family]}, and this world has "
                f"{FAMILIES[type(setting)]}. Choose from {', '.join(fitting)}."
            )
    raise InputError(f"Unknown protocol {protocol!r}. {suggest(str(protocol), protocols())}")
