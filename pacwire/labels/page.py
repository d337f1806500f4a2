"""The HTML report on a label file."""

from typing import Any

import pandas as pd

from pacwire.files.figures import COLOURS, drawable, new_axes, styled
from pacwire.files.page import MOST_ROWS, Picture, Section, render
from pacwire.labels.findings import Findings
from pacwire.labels.wording import format_table, list_details, state_decision

MOST_CLASSES_DRAWN = 20
MOST_WORKERS_DRAWN = 500
LONGEST_CLASS_NAME = 20
MISTAKES_SHOWN = 10
TASKS_SHOWN = 30


def render_report(result: Findings) -> bytes:
    """The page, which opens with the decision."""
    with styled():
        sections = [
            Section("Details", [*list_details(result), result.caveat, *result.notes]),
            *_confusion_section(result.confusions),
            *_calibration_section(result.calibration),
            *_spending_section(result.spending),
            _workers_section(result.workers),
            Section(
                "The least sure tasks", tables=[format_table(result.next_tasks.head(TASKS_SHOWN))]
            ),
        ]
    title = f"How good are the labels in {result.source}?"
    return render(title, state_decision(result), sections)


def _confusion_section(confusions: pd.DataFrame | None) -> list[Section]:
    if confusions is None:
        return []
    counts = confusions.groupby(["class", "answer"])["count"].sum()
    shares = counts / counts.groupby("class").transform("sum")
    common = counts.groupby("class").sum().nlargest(MOST_CLASSES_DRAWN).index.sort_values()
    grid = shares[shares.index.isin(common, "answer") & shares.index.isin(common, "class")]
    grid = grid.unstack().reindex(index=common, columns=common).fillna(0)
    axes = new_axes("The workers' answer", "The class", height=4.8)
    axes.grid(False)
    image = axes.imshow(grid, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, label="Share of the class", format=_percent_formatter())
    names = [drawable(str(name)[:LONGEST_CLASS_NAME]) for name in common]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    picture = Picture("confusion", "How the crowd answers tasks of each class.", axes.figure)

    cells = pd.DataFrame({"count": counts, "share": shares}).reset_index()
    mistakes = cells[cells["class"] != cells["answer"]].nlargest(MISTAKES_SHOWN, "count")
    text = [
        "The classes here are the estimated ones, since the truth is not used. The table lists the "
        "commonest mistakes."
    ]
    return [Section("Confusion between classes", text, [picture], [format_table(mistakes)])]


def _calibration_section(bins: pd.DataFrame | None) -> list[Section]:
    if bins is None:
        return []
    share_of_tasks = bins["tasks"] / bins["tasks"].sum()
    axes = new_axes("Confidence", "Share that is right")
    axes.plot([0, 1], [0, 1], color=COLOURS[-1], linestyle="--")
    axes.scatter(bins["confidence"], bins["accuracy"], 15 + 300 * share_of_tasks, COLOURS[0])
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(_percent_formatter())
    error = (bins["confidence"] - bins["accuracy"]).abs() @ share_of_tasks
    text = [
        f"Against the truth, confidence is off by {100 * error:.1f} percentage points on average."
    ]
    caption = "A larger dot has more tasks. Below the line, confidence is too high."
    picture = Picture("calibration", caption, axes.figure)
    return [Section("Calibration", text, [picture], [format_table(bins)])]


def _spending_section(spending: pd.DataFrame | None) -> list[Section]:
    return [] if spending is None else [Section("Sources", tables=[format_table(spending)])]


def _workers_section(workers: pd.DataFrame) -> Section:
    ranked = workers.dropna(subset="accuracy").sort_values("accuracy", ascending=False)
    ranked = ranked.reset_index(drop=True).iloc[:: 1 + len(ranked) // MOST_WORKERS_DRAWN]
    axes = new_axes("Workers, the best first", "Accuracy")
    axes.locator_params("x", integer=True)
    axes.yaxis.set_major_formatter(_percent_formatter())
    axes.vlines(ranked.index + 1, ranked["low"], ranked["high"], COLOURS[5], linewidth=1)
    axes.plot(ranked.index + 1, ranked["accuracy"], ".", color=COLOURS[0])
    picture = Picture("workers", "Each worker's accuracy and interval.", axes.figure)
    text = ["A worker's accuracy is estimated from the others' answers, with a 95% interval."]
    if len(workers) > MOST_ROWS:
        text.append(f"The table shows the first {MOST_ROWS:,}, and workers.csv has them all.")
    return Section("Workers", text, [picture], [format_table(workers.head(MOST_ROWS))])


def _percent_formatter() -> Any:
    from matplotlib.ticker import PercentFormatter

    return PercentFormatter(xmax=1)
