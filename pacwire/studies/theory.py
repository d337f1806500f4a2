"""What theory says that a protocol costs, for comparison with what a sweep measured.

There are two kinds of theory. A theorem's bound, from Heinecke (2020), gives an order of growth
with no constant. Our forecast is a number, which the protocol's own file computes before a run.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from pacwire.results.comparison import Comparison

# The keys that change k, d, ε or η. The theorems say nothing about the others.
THEOREM_KEYS = {
    "epsilon",
    "world.groups",
    "world.players",
    "world.points",
    "world.intervals",
    "world.noise",
}


@dataclass(frozen=True)
class ProblemSize:
    """The quantities in the theorems. `eta` is the largest of the players' noise rates."""

    k: int
    d: int
    epsilon: float
    eta: float = 0.0
    delta: float = 0.1

    @property
    def signal(self) -> float:
        """1 − 2η."""
        return 1 - 2 * self.eta

    @property
    def log_k(self) -> float:
        return max(1, math.log2(self.k))

    @property
    def one_learner(self) -> float:
        """The order of one learner's sample."""
        return self.d / (self.epsilon * self.signal**2)

    @property
    def boosting_rounds(self) -> float:
        """The order of the number of boosting rounds."""
        return math.log(1 / (self.epsilon * self.signal))


class Bound(NamedTuple):
    """An order of growth, as text and as a function, and the place where the thesis states it."""

    formula: str
    value: Callable[[ProblemSize], float]
    source: str = "Tables I and II"


def _theorem_38(p: ProblemSize) -> float:
    rounds = math.log(p.k / p.delta)
    return rounds * (p.one_learner + p.k / (p.epsilon * p.signal))


_ALONE = Bound("k·d/(ε(1 − 2η)²)", lambda p: p.k * p.one_learner)
_TOGETHER = Bound("(log k)·d/(ε(1 − 2η)²)", lambda p: p.log_k * p.one_learner)

# For each protocol and unit. As in the tables, factors of log log k are left out.
BOUNDS: dict[str, dict[str, Bound]] = {
    "local": {"examples_drawn": _ALONE},
    "personalized": {
        "examples_drawn": _TOGETHER,
        "examples_sent": _TOGETHER,
        "other_bits": Bound("k", lambda p: p.k),
    },
    "centralized": {
        "examples_drawn": Bound(
            "log(k/δ)·(d/(ε(1 − 2η)²) + k/(ε(1 − 2η)))", _theorem_38, "Theorem 38"
        )
    },
    "boosting": {
        "examples_drawn": Bound("d/ε", lambda p: p.d / p.epsilon, "Theorem 44"),
        "examples_sent": Bound("d·log(1/ε)", lambda p: p.d * -math.log(p.epsilon), "Theorem 40"),
    },
    "personalized-boosting": {
        "examples_drawn": Bound("(log k)·d/ε", lambda p: p.log_k * p.d / p.epsilon, "Table I"),
        "examples_sent": Bound(
            "(log k)·d·log(1/ε)", lambda p: p.log_k * p.d * -math.log(p.epsilon), "Table I"
        ),
        "other_bits": Bound(
            "k·(log d)·log(1/ε)", lambda p: p.k * math.log(p.d) * -math.log(p.epsilon), "Table I"
        ),
    },
    "personalized-agnostic": {
        "examples_drawn": _TOGETHER._replace(source="Table II"),
        "examples_sent": Bound(
            "(log k)·d·log(1/(ε(1 − 2η)))", lambda p: p.log_k * p.d * p.boosting_rounds, "Table II"
        ),
        "other_bits": Bound(
            "k·d·log³(1/(ε(1 − 2η)))", lambda p: p.k * p.d * p.boosting_rounds**3, "Table II"
        ),
    },
}

_BOOSTING = {"examples_drawn": "Q", "examples_sent": "B·M", "other_bits": "B·k·W"}
_PERSONALIZED_BOOSTING = {
    "examples_drawn": "R·Q + min(2, R)·k·T",
    "examples_sent": "R·B·M",
    "other_bits": "min(2, R)·k·(B·W + 1)",
}
_ALL_LOCAL_SAMPLES = "Σ m(ε, δ/k, ηᵢ)"
_ON_DEMAND = "32(2 ln|H| + 9k ln(k/δ))/ε², times options.multiplier"

# What each protocol's `forecast` function computes, for each unit in which that is not zero.
FORECASTS: dict[str, dict[str, str]] = {
    "local": {"examples_drawn": _ALL_LOCAL_SAMPLES},
    "local-doubling": {"examples_drawn": f"2·{_ALL_LOCAL_SAMPLES} + 2k·T"},
    "send-all": {"examples_drawn": _ALL_LOCAL_SAMPLES, "examples_sent": _ALL_LOCAL_SAMPLES},
    "personalized": {
        "examples_drawn": "R·m(ε/4, δ′, η) + min(2, R)·k·T",
        "examples_sent": "R·m(ε/4, δ′, η)",
        "other_bits": "min(2, R)·k",
    },
    "centralized": {
        "examples_drawn": "t·m + k·T for each round of tests",
        "examples_sent": "t·m",
        "other_bits": "k for each round of tests",
    },
    "boosting": _BOOSTING,
    "agnostic-boosting": _BOOSTING,
    "personalized-boosting": _PERSONALIZED_BOOSTING,
    "personalized-agnostic": _PERSONALIZED_BOOSTING,
    "robust": {
        "examples_drawn": "Σ (8m(ε, δ/5j²) + 8n ln 2/ε + n·T) over passes + m for each player left",
        "examples_sent": "Σ (8m(ε, δ/5j²) + 8n ln 2/ε) over passes",
        "other_bits": "Σ n over passes",
    },
    "on-demand": {
        "examples_drawn": _ON_DEMAND,
        "examples_sent": _ON_DEMAND,
        "other_bits": "⌈log₂ k⌉ for every two examples + 64|H|",
    },
    "random-worker": {"labels": "m(ε, δ, η)"},
    "vote-all": {"labels": "m·V"},
    "three-step": {"labels": "V for each gold point + S + m(ε, δ/3, η)"},
    "self-keyed": {"labels": "S + m(ε, δ, η)"},
    "interleaving": {"labels": "V for each voted point + m/(2·accuracy − 1) to filter"},
    "good-labelers": {"labels": "m for each worker"},
}
SYMBOLS = {
    "m": "sample size",
    "T": "size of a test",
    "R": "planned passes, about log₂ k",
    "t": "rounds",
    "n": "players active in pass j",
    "Q": "examples in the reservoirs",
    "B": "boosting rounds",
    "M": "examples sent in a round",
    "W": "other bits for one player in a round",
    "V": "workers in a vote",
    "S": "labels spent on testing workers",
}


def theory_columns(comparison: Comparison, protocol: str, unit: str) -> dict[str, Any]:
    """The columns of a summary that give the theorem's bound, and the formulas of both theories."""
    size = _problem_size(comparison)
    bound = BOUNDS.get(protocol, {}).get(unit) if size else None
    return {
        "forecast_formula": _forecast_formula(comparison, protocol, unit),
        "theorem": bound.value(size) if bound and size else math.nan,
        "theorem_formula": f"{bound.formula} ({bound.source})" if bound else "",
    }


def _problem_size(comparison: Comparison) -> ProblemSize | None:
    """None unless the players are collaborators who draw from distributions, as in the theorems."""
    known, scenario = comparison.known, comparison.scenario
    if known.get("rows") != []:
        return None
    noise = known["noise"]
    return ProblemSize(
        len(noise), known["dimension"], scenario["epsilon"], max(noise), scenario["delta"]
    )


def _forecast_formula(comparison: Comparison, protocol: str, unit: str) -> str:
    # The protocols for a table across sites only share these names.
    if comparison.scenario["world"]["kind"] in ("sites", "site-files"):
        return ""
    formula = FORECASTS.get(protocol, {}).get(unit, "")
    if formula == _ALL_LOCAL_SAMPLES:
        if comparison.scenario["options"].get("as_printed"):
            formula = formula.replace("δ/k", "δ")
        elif comparison.known.get("rows"):
            return "every learning row"
    return (
        f"{formula}, as far as the rows go" if formula and comparison.known.get("rows") else formula
    )


def explain_symbols(formulas: str) -> str:
    """The meanings of the symbols that these formulas use, as "m: sample size; ..."."""
    used = set(re.findall(r"[A-Za-z]+", formulas))
    return "; ".join(
        f"{symbol}: {meaning}" for symbol, meaning in SYMBOLS.items() if symbol in used
    )
