"""The function behind `pacwire reproduce`."""

import json
import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import pandas as pd

from pacwire.claims.evidence import RULE, Check, Evidence, Verdict
from pacwire.claims.lab import QUESTIONS, Lab, Question
from pacwire.errors import InputError, suggest
from pacwire.files.folder import Folder
from pacwire.files.owned import OwnFiles
from pacwire.files.page import Picture, Section
from pacwire.files.writing import Location
from pacwire.reporting.page import report_files, write_page
from pacwire.results.result import FORMAT
from pacwire.trials.runner import Backend, Plan, Progress

# Importing a topic registers its claims, and the report keeps this order.
for _topic in "cost_tables", "collaborative", "crowds", "networks":
    import_module(f"{__package__}.{_topic}")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A source's claim, how it was tested, and the verdict that the measurements give.

    `checks` test it as printed, and `corrected` test it after the `correction`, if it has one.
    """

    name: str
    source: str
    statement: str
    experiment: str
    verdict: Verdict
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
    """Test the sources' claims, or `only` those named, and write report.html and claims.json.

    Trials are kept under `out`, so the same call resumes. `quick` runs fewer of them.
    `progress(finished, total)` counts claims.
    """
    plan = Plan(seed=seed, backend=backend, address=address, progress=progress)
    return reproduced(out, quick, only, plan)[0]


def reproduced(
    out: Location, quick: bool, only: Sequence[str], plan: Plan
) -> tuple[list[Claim], str]:
    """The claims, and the address of their page."""
    progress = plan.progress
    names = list(dict.fromkeys([only] if isinstance(only, str) else only or QUESTIONS))
    for name in names:
        if name not in QUESTIONS:
            raise InputError(f"Unknown claim {name!r}. {suggest(name, QUESTIONS)}")
    folder = Folder(out)
    plan.check()
    folder.require_writable("figures")
    found: dict[Question, Evidence] = {}
    with plan.connected():
        for name in names:
            if progress:
                progress(len(found), len(names))
            lab = Lab(replace(plan, out=folder.place(f"runs/{name}"), progress=None), quick)
            found[QUESTIONS[name]] = QUESTIONS[name].test(lab)
    if progress:
        progress(len(found), len(names))
    claims = [_claim(*pair) for pair in found.items()]
    files = report_files(folder)
    files.add("claims.json", json.dumps(to_dict(claims, quick), allow_nan=False).encode())
    figures = [evidence.figures for evidence in found.values()]
    return claims, _write_report(files, claims, figures, quick)


def _claim(question: Question, evidence: Evidence) -> Claim:
    return Claim(
        name=question.name,
        source=question.source,
        statement=question.statement,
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


def tally(claims: list[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims).most_common()
    return f"{len(claims)} claim(s): " + ", ".join(f"{n} {word}" for word, n in counts) + "."


def overview(claims: list[Claim]) -> pd.DataFrame:
    rows = [(claim.name, claim.verdict, claim.source) for claim in claims]
    return pd.DataFrame(rows, columns=["claim", "verdict", "source"])


def _write_report(files: OwnFiles, claims: list[Claim], figures: list[Any], quick: bool) -> str:
    sections = [Section("Verdicts", [RULE], tables=[overview(claims)])]
    for claim, own in zip(claims, figures, strict=True):
        text = [f"Claim ({claim.source}): {claim.statement}", f"Experiment: {claim.experiment}"]
        if claim.correction:
            text.append(f"Correction: {claim.correction}")
        pictures = [Picture(f"{claim.name}-{i}", claim.name, each) for i, each in enumerate(own, 1)]
        tables = [_table("as printed", claim.checks), _table("once corrected", claim.corrected)]
        sections.append(Section(f"{claim.name}: {claim.verdict}", text, pictures, tables))
    size = ["This is the quick run: it has fewer trials, and so wider intervals."] if quick else []
    return write_page(files, "pacwire: the papers, measured", [tally(claims), *size], sections)


def _table(title: str, checks: list[Check]) -> pd.DataFrame:
    def row(check: Check) -> tuple[str, ...]:
        interval = "–" if check.low == check.high else f"{check.low:.3g} to {check.high:.3g}"
        limits = ("≥", check.at_least), ("≤", check.at_most)
        allowed = " and ".join(f"{sign} {x:.4g}" for sign, x in limits if math.isfinite(x))
        return check.what, f"{check.value:.4g}", interval, allowed, check.outcome

    columns = [title, "measured", "95% interval", "allowed", "outcome"]
    return pd.DataFrame(map(row, checks), columns=columns)
