"""The function behind `pacwire reproduce`."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import pandas as pd

from pacwire.claims.evidence import RULE, Check, ClaimEvidence, ClaimVerdict
from pacwire.claims.runner import CLAIMS, ClaimRunner, ClaimSpec
from pacwire.errors import InputError, count_of, suggest
from pacwire.files.folder import Folder
from pacwire.files.owned import OwnFiles
from pacwire.files.page import Picture, Section
from pacwire.files.writing import Location
from pacwire.reporting.page import report_files, write_page
from pacwire.results.result import FORMAT
from pacwire.trials.runner import Backend, Progress, RunPlan

TITLE = "Do the papers' claims hold when they are measured?"

# Importing a topic registers its claims, and the report keeps this order.
for _topic in "cost_tables", "collaborative", "crowds", "networks":
    import_module(f"{__package__}.{_topic}")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A claim of one of the papers, how it was tested, and the verdict.

    Attributes:
        name: The name to give to `only`.
        source: Where the claim is made.
        statement: What it says.
        experiment: What was run to test it.
        verdict: `holds`, `holds-corrected`, `fails` or `inconclusive`.
        checks: The measurements that test the claim as it is printed.
        correction: How the claim should read, or an empty string.
        corrected: The measurements that test the corrected claim.
    """

    name: str
    source: str
    statement: str
    experiment: str
    verdict: ClaimVerdict
    checks: list[Check]
    correction: str
    corrected: list[Check]


def reproduce(
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    only: Sequence[str] = (),
    seed: int = 0,
    backend: Backend = "ray",
    address: str | None = None,
    progress: Progress | None = None,
) -> list[Claim]:
    """Test the papers' claims by measurement, and write report.html and claims.json.

    Args:
        out: The folder or URI for the report. Trials are stored there too, so that the same call
            resumes after an interruption.
        quick: Run fewer trials. This is several times faster, and gives wider intervals.
        only: The names of the claims to test. By default, all of them.
        seed: The first seed of each experiment.
        backend: `ray`, or `inprocess` to run the trials in this process.
        address: The address of a running Ray cluster. By default a local one is started.
        progress: A function to call with the number of claims finished, and their total.

    Returns:
        Each claim, with its measurements and its verdict.

    Example:
        >>> [claim] = pacwire.reproduce("claims", only=["star-formula"], backend="inprocess")
        >>> claim.verdict
        'holds-corrected'
        >>> claim.correction
        'The formula should have (1 − μp)^k in place of (1 − μ)^k.'
    """
    plan = RunPlan(seed=seed, backend=backend, address=address, progress=progress)
    return run_claims(out, quick, only, plan)[0]


def run_claims(
    out: Location, quick: bool, only: Sequence[str], plan: RunPlan
) -> tuple[list[Claim], str]:
    """Test the claims and write their report. Return them, and the address of the report."""
    progress = plan.progress
    names = list(dict.fromkeys([only] if isinstance(only, str) else only or CLAIMS))
    for name in names:
        if name not in CLAIMS:
            raise InputError(f"Unknown claim {name!r}. {suggest(name, CLAIMS)}")
    folder = Folder(out)
    plan.check()
    folder.require_writable("figures")
    found: dict[ClaimSpec, ClaimEvidence] = {}
    with plan.connected():
        for name in names:
            if progress:
                progress(len(found), len(names))
            runner = ClaimRunner(
                replace(plan, out=folder.location_of(f"runs/{name}"), progress=None), quick
            )
            found[CLAIMS[name]] = CLAIMS[name].test(runner)
    if progress:
        progress(len(found), len(names))
    claims = [_as_claim(*pair) for pair in found.items()]
    files = report_files(folder)
    files.add("claims.json", json.dumps(to_dict(claims, quick), allow_nan=False).encode())
    figures = [evidence.figures for evidence in found.values()]
    return claims, _write_report(files, claims, figures, quick)


def _as_claim(spec: ClaimSpec, evidence: ClaimEvidence) -> Claim:
    return Claim(
        name=spec.name,
        source=spec.source,
        statement=spec.statement,
        experiment=evidence.experiment,
        verdict=evidence.verdict,
        checks=list(evidence.checks),
        correction=evidence.correction,
        corrected=list(evidence.corrected),
    )


def to_dict(claims: list[Claim], quick: bool) -> dict[str, Any]:
    def plain(check: Check) -> dict[str, Any]:
        numbers = {
            k: v if math.isfinite(v) else None for k, v in vars(check).items() if k != "what"
        }
        return {"what": check.what, **numbers, "outcome": check.outcome}

    rows = [
        vars(claim) | {key: [*map(plain, getattr(claim, key))] for key in ("checks", "corrected")}
        for claim in claims
    ]
    return {"format": FORMAT, "quick": quick, "rule": RULE, "claims": rows}


def conclusion(claims: list[Claim], quick: bool) -> list[str]:
    """Three sentences: how many claims hold, which of them do not, and how far to trust that."""
    holding = sum(claim.verdict == "holds" for claim in claims)
    tested = f"We tested {count_of(len(claims), 'claim')} by measurement"
    limit = "A test can refute a theorem but cannot prove it"
    return [
        f"{tested}, and {holding:,} {'holds' if holding == 1 else 'hold'} as stated.",
        _exceptions(claims),
        f"{limit}, and this quick run has few trials." if quick else f"{limit}.",
    ]


def _exceptions(claims: list[Claim]) -> str:
    phrases = {  # for one claim, and for several
        "holds-corrected": ("holds once it is corrected", "hold once they are corrected"),
        "fails": ("fails", "fail"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
    }
    parts = []
    for verdict, (singular, plural) in phrases.items():
        if names := [claim.name for claim in claims if claim.verdict == verdict]:
            phrase = singular if len(names) == 1 else plural
            parts.append(f"{count_of(len(names), 'claim')} {phrase} ({', '.join(names)})")
    return f"{'; '.join(parts)}." if parts else "None fails, or needs a correction."


def overview(claims: list[Claim]) -> pd.DataFrame:
    """A row for each claim. The correction stands beside a verdict that depends on it."""
    rows = [
        (c.name, c.source, c.verdict, c.correction if c.verdict == "holds-corrected" else "")
        for c in claims
    ]
    return pd.DataFrame(rows, columns=["claim", "source", "verdict", "correction"])


def _write_report(files: OwnFiles, claims: list[Claim], figures: list[Any], quick: bool) -> str:
    sections = [Section("Verdicts", [RULE], tables=[overview(claims)])]
    for claim, own in zip(claims, figures, strict=True):
        text = [f"Claim ({claim.source}): {claim.statement}", f"Experiment: {claim.experiment}"]
        if claim.correction:
            text.append(f"Correction: {claim.correction}")
        pictures = [Picture(f"{claim.name}-{i}", claim.name, each) for i, each in enumerate(own, 1)]
        tables = [_table("as stated", claim.checks), _table("once corrected", claim.corrected)]
        sections.append(Section(f"{claim.name}: {claim.verdict}", text, pictures, tables))
    return write_page(files, TITLE, conclusion(claims, quick), sections)


def _table(title: str, checks: list[Check]) -> pd.DataFrame:
    def row(check: Check) -> tuple[str, ...]:
        interval = "–" if check.low == check.high else f"{check.low:.3g} to {check.high:.3g}"
        limits = ("≥", check.at_least), ("≤", check.at_most)
        allowed = " and ".join(f"{sign} {x:.4g}" for sign, x in limits if math.isfinite(x))
        return check.what, f"{check.value:.4g}", interval, allowed, check.outcome

    columns = [title, "measured", "95% interval", "allowed", "outcome"]
    return pd.DataFrame(map(row, checks), columns=columns)
