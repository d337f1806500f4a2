"""The report on a label file."""

from typing import Any

import pandas as pd

from pacwire.files.figures import COLOURS, drawable, new_axes, styled
from pacwire.files.page import Picture, Section, render

MOST_CLASSES_DRAWN = 20
TASKS_SHOWN = 30


def summary(found: Any) -> list[str]:
    """Sentences on an `Aggregation`, for the terminal too."""
    lines = []
    if found.accuracy is not None:
        lines.append(f"Accuracy: {found.accuracy:.2%} of {found.scored:,} true labels.")
    if found.expected:
        lines.append(f"Expected accuracy, by {found.method}: {_interval(found.expected)}.")
    if found.expected_after:
        gain = 100 * (found.expected_after["accuracy"] - found.expected["accuracy"])
        lines.append(
            f"After {found.batch['buy'].sum():,} more answers to {len(found.batch):,} task(s): "
            f"{_interval(found.expected_after)}, a gain of {gain:.1f} points. Stop when a batch's "
            "gain is not worth its price."
        )
        if poor := found.workers["exclude"].sum():
            lines.append(
                f"Consider leaving {poor:,} worker(s) out of that batch. Use a qualification, "
                "since a block can harm a worker's account."
            )
    if (alpha := found.agreement.get("krippendorff_alpha")) is not None:
        kappa = found.agreement["fleiss_kappa"]
        lines.append(f"Agreement: Krippendorff's α is {alpha:.3f}, and Fleiss's κ is {kappa:.3f}.")
    if found.check is not None and len(found.check):
        lines.append(
            f"pooled and ebcc differ on {len(found.check):,} task(s). Label up to 30 from the top "
            "of check.csv and add them to the gold, and the default method will take the better."
        )
    return lines


def label_page(found: Any) -> bytes:
    with styled():
        sections = [
            *_confusion(found),
            *_calibration(found),
            Section(
                "Workers",
                ["Accuracy is judged by the other workers' answers, with a 95% interval."],
                [
                    Picture(
                        "workers", "Each worker's accuracy and interval.", _workers(found.workers)
                    )
                ],
                [found.workers.fillna("")],
            ),
            Section(
                "The least sure tasks",
                (),
                (),
                [found.next_tasks.head(TASKS_SHOWN).round(3).fillna("")],
            ),
        ]
    return render(
        "Crowd labels", [found.read, *summary(found), found.caveat, *found.notes], sections
    )


def _interval(expected: dict[str, float]) -> str:
    return f"{expected['accuracy']:.1%} (from {expected['low']:.1%} to {expected['high']:.1%})"


def _confusion(found: Any) -> list[Section]:
    if found.confusions is None:
        return []
    counts = found.confusions.groupby(["class", "answer"])["count"].sum()
    shares = counts / counts.groupby("class").transform("sum")
    common = counts.groupby("class").sum().nlargest(MOST_CLASSES_DRAWN).index.sort_values()
    grid = shares[shares.index.isin(common, "answer") & shares.index.isin(common, "class")]
    grid = grid.unstack().reindex(index=common, columns=common).fillna(0)
    axes = new_axes("The workers' answer", "The class", height=4.8)
    axes.grid(False)
    axes.figure.colorbar(
        axes.imshow(grid, cmap="Blues", vmin=0, vmax=1), label="Share of the class"
    )
    names = [drawable(str(name)[:20]) for name in common]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    mistakes = pd.DataFrame({"count": counts.round(1), "share": shares.round(3)}).reset_index()
    mistakes = mistakes[mistakes["class"] != mistakes["answer"]].nlargest(10, "count")
    picture = Picture("confusion", "How the crowd answers tasks of each class.", axes.figure)
    text = ["The classes are the likely ones, not the truth. The table has the commonest mistakes."]
    return [Section("Confusion between classes", text, [picture], [mistakes])]


def _calibration(found: Any) -> list[Section]:
    if (bins := found.calibration) is None:
        return []
    axes = new_axes("Confidence", "Share that is right")
    axes.plot([0, 1], [0, 1], color=COLOURS[-1], linestyle="--")
    sizes = 15 + 300 * bins["tasks"] / bins["tasks"].sum()
    axes.scatter(bins["confidence"], bins["accuracy"], sizes, COLOURS[0])
    error = ((bins["confidence"] - bins["accuracy"]).abs() @ bins["tasks"]) / bins["tasks"].sum()
    text = [f"Against the truth, confidence is off by {100 * error:.1f} points on average."]
    caption = "A larger dot has more tasks. Below the line, confidence is too high."
    return [
        Section(
            "Calibration", text, [Picture("calibration", caption, axes.figure)], [bins.round(3)]
        )
    ]


def _workers(workers: pd.DataFrame) -> Any:
    ranked = workers.dropna(subset="accuracy").sort_values("accuracy", ascending=False)
    ranked = ranked.reset_index(drop=True).iloc[:: 1 + len(ranked) // 500]
    axes = new_axes("Workers, the best first", "Accuracy")
    axes.locator_params("x", integer=True)
    axes.vlines(ranked.index + 1, ranked["low"], ranked["high"], COLOURS[5], linewidth=1)
    axes.plot(ranked.index + 1, ranked["accuracy"], ".", color=COLOURS[0])
    return axes.figure
