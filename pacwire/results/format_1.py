"""Reading format 1, which does not say which settings were at their defaults.

These are the defaults that it was written with, apart from those that were None. They never change.
"""

from typing import Any

from pacwire.results.header import differences

OPTIONS = {
    "sizes": "practical",
    "multiplier": 1.0,
    "custom": {},
    "test": "sequential",
    "max_passes": 20,
    "constants": "practical",
    "max_rounds": 99,
    "step": "fixed",
    "weight_bits": 10,
    "projection": "lazy",
    "votes": "fixed",
    "selector": "naive",
    "top": 1,
    "known_rates": True,
    "flip": False,
    "max_gold": 10000,
    "super_sample": False,
    "active": False,
    "redundancy": 3,
    "confidence": 0.9999,
}
LIMITS = {"draws": 1000000000, "memory_gb": 4.0}
WORLDS: dict[str, dict[str, Any]] = {
    "blocks": {"noise": 0.0, "adversaries": 0, "groups": [62, 1, 1], "points": 3000},
    "intervals": {"noise": 0.0, "adversaries": 0, "players": 16, "intervals": 20, "bits": 32},
    "long-servedio": {"players": 16, "noise": 0.01},
    "rivals": {"players": 3, "thresholds": 3},
    "digits": {"learner": "forest", "learner_options": {}, "noise": 0.0, "players": 4, "skew": 0.7},
    "table": {
        "learner": "forest",
        "learner_options": {},
        "noise": 0.0,
        "drop": [],
        "categorical": [],
    },
    "custom": {"noise": 0.0},
    "experts": {
        "workers": 1000,
        "availability": 1.0,
        "difficulty": 0.0,
        "bits": 32,
        "experts": 20,
        "expert_noise": 0.02,
        "noise": 0.4,
    },
    "adversaries": {
        "workers": 1000,
        "availability": 1.0,
        "difficulty": 0.0,
        "bits": 32,
        "alpha": 0.7,
        "noise": 0.0,
        "gang": "always-wrong",
        "region": [0.25, 0.75],
    },
    "recorded": {},
}


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    scenario = document["scenario"]
    defaults = {"world": WORLDS[scenario["world"]["kind"]], "options": OPTIONS, "limits": LIMITS}
    return document | {"chosen": differences(scenario, defaults)}
