"""A scenario's `[privacy]` table: checking it, and applying it to each protocol."""

from collections.abc import Iterator

from pacwire.center.registry import ProtocolSpec
from pacwire.errors import InputError
from pacwire.protocol import Network
from pacwire.protocol.privacy.rules import Privacy
from pacwire.trials.families import Family
from pacwire.trials.scenario import Scenario

_ONLY_WITH_A_BUDGET = {"delta", "also_non_private", "noise", "record", "total_epsilon"}


def check_rules(scenario: Scenario, family: Family) -> None:
    """Refuse rules that could not be enforced, or that would promise more than they give."""
    rules = scenario.privacy
    if rules.no_rows and family.adapter.network is not Network:
        raise InputError("privacy.no_rows is for players that hold examples, not for a crowd.")
    if rules.epsilon is None:
        for key in sorted(_ONLY_WITH_A_BUDGET):
            if getattr(rules, key) != getattr(Privacy(), key):
                raise InputError(f"privacy.{key} needs a privacy budget: give --privacy.")
    elif scenario.world.kind not in ("sites", "site-files"):
        raise InputError("A privacy budget is for tradeoff, or a world of the kind sites.")
    elif scenario.world.kind == "site-files" and rules.noise != "secure":
        raise InputError("With --sites the noise is real, so privacy.noise must be 'secure'.")
    elif (rules.noise == "secure") != (rules.record is not None):
        raise InputError(
            "privacy.noise = 'secure' and privacy.record go together: real noise spends a real "
            "budget, so each site must record it."
        )
    elif rules.noise == "secure" and rules.also_non_private:
        raise InputError("--also-non-private is for simulation, and cannot go with secure noise.")


def rules_for(name: str, spec: ProtocolSpec, rules: Privacy) -> Privacy:
    if spec.private and rules.epsilon is None:
        raise InputError(
            f"{name} needs a privacy budget: give --privacy EPSILON and --schema FILE."
        )
    if rules.also_non_private and not spec.private:
        return Privacy(no_rows=rules.no_rows)
    if rules.epsilon is not None and spec.is_bundled and not (spec.private or spec.baseline):
        raise InputError(
            f"{name} is not private, so it cannot run under --privacy. To simulate it beside the "
            "private protocols, add --also-non-private."
        )
    return rules


def notes_on(rules: Privacy, *, sites_score: bool) -> Iterator[str]:
    if rules.epsilon is None:
        return
    if sites_score:
        yield (
            "The privacy noise is real, and the scores and counts of test rows have noise too. "
            "A site's own model is not private, so local is not scored. Each site records what it "
            f"spends in {rules.record} on its node."
        )
        return
    if rules.noise == "seeded":
        yield (
            "The privacy noise comes from the seed, so this run only simulates privacy. Anyone who "
            "knows the seed could remove the noise."
        )
    yield (
        "The privacy guarantee covers what the sites send to the center. It does not cover this "
        "output: the scores, row counts and notes are computed from the whole table."
    )
