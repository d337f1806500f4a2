"""The report on stored results."""

from pathlib import PurePath
from typing import Any, NamedTuple

from pacwire.files.export import as_csv
from pacwire.files.figures import styled
from pacwire.files.folder import Folder
from pacwire.files.page import Section
from pacwire.files.writing import Location
from pacwire.reporting.findings import findings, opening
from pacwire.reporting.page import report_files, write_page
from pacwire.reporting.sections import ReportSections
from pacwire.results.comparison import Comparison
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.units import check_unit
from pacwire.studies.grid import Sweep, load

_IN_MEMORY = {"<DataFrame>": "Your table", "<arrays>": "Your arrays"}


class ReportContents(NamedTuple):
    opening: list[str]
    findings: list[str]
    sections: list[Section]


def report(out: Location, unit: str | None = None) -> str:
    """Write report.html, figures and CSV files beside stored results.

    A file of the user's is never replaced: the report's then takes another name.

    Args:
        out: The folder or URI in which a run or a sweep kept its results.
        unit: The cost to compare and draw: `uplink`, `downlink`, `rounds` or any field of `Cost`.

    Returns:
        The path of the page.

    Example:
        >>> run = pacwire.run("blocks", protocols="local", backend="inprocess", out="kept")
        >>> pacwire.report("kept")
        'kept/report.html'
    """
    return write_report(load(out), out, unit)[0]


def figures(found: Sweep | Comparison, unit: str | None = None) -> dict[str, Any]:
    """Draw the report's figures, without writing any file.

    Args:
        found: The results of a run or a sweep.
        unit: The cost to draw: `uplink`, `downlink`, `rounds` or any field of `Cost`.

    Returns:
        A matplotlib figure for each name. A notebook shows them.

    Example:
        >>> run = pacwire.run("blocks", protocols="local", backend="inprocess")
        >>> "cost" in pacwire.figures(run)
        True
    """
    unit = check_unit(unit)
    sections = _contents(found if isinstance(found, Sweep) else Sweep([found]), unit).sections
    return {picture.name: picture.figure for each in sections for picture in each.pictures}


def write_report(
    stored: Sweep, out: Location, unit: str | None
) -> tuple[str, list[str], list[str]]:
    """The page's address, its findings, and notes on files that were left alone."""
    unit = check_unit(unit)
    files = report_files(Folder(out))
    contents = _contents(stored, unit)
    tables = {
        "results": stored.frame(),
        "summary": stored.summary(unit),
        "players": stored.players(),
    }
    if len(curves := stored.curves()):
        tables["curves"] = curves
    for name, table in tables.items():
        files.add(f"{name}.csv", as_csv(table))
    read = dict.fromkeys(each.read for each in stored.comparisons if each.read)
    details = Section("Findings", [*contents.findings, *read, *stored.notes])
    page = write_page(files, _title(stored), contents.opening, [details, *contents.sections])
    return page, [*contents.opening, *contents.findings], files.notes


def _title(stored: Sweep) -> str:
    """The user's file, or else the kind of world, and the question that was asked of it."""
    subjects = dict.fromkeys(map(_subject, stored.comparisons))
    questions = {objective_of(each).question for each in stored.comparisons}
    question = questions.pop() if len(questions) == 1 else "what does each protocol cost?"
    return f"{', '.join(subjects)}: {question}"


def _subject(comparison: Comparison) -> str:
    world = comparison.scenario["world"]
    if not (paths := world.get("path")):
        return "Handwritten digits" if comparison.read else f"The {world['kind']} scenario"
    names = (PurePath(path).name for path in ([paths] if isinstance(paths, str) else paths))
    return ", ".join(_IN_MEMORY.get(name, name) for name in names)


def _contents(stored: Sweep, unit: str | None) -> ReportContents:
    """A folder that holds several kinds of world gets a part for each."""
    by_kind: dict[str, list[Comparison]] = {}
    for comparison in stored.comparisons:
        by_kind.setdefault(comparison.scenario["world"]["kind"], []).append(comparison)
    contents = ReportContents([], [], [])
    for kind, comparisons in by_kind.items():
        part = Sweep(comparisons)
        label, prefix = (f"{kind}: ", f"{kind}-") if len(by_kind) > 1 else ("", "")
        first = opening(part, unit)
        contents.opening.extend(label + sentence for sentence in first)
        contents.findings.extend(label + s for s in findings(part, unit) if s not in first)
        with styled():
            contents.sections.extend(ReportSections(part, prefix, unit).all())
    return contents
