"""The source, and so the price, of each worker in a label file."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pacwire.errors import count_of, some_of
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.sources_file import AnswerSources
from pacwire.learning.sample import Indices
from pacwire.protocol.crowds.prices import CROWD_ANSWERS_PER_ITEM, MILLIONTHS, Annotator, PriceList

UNLISTED = Annotator("other workers", price=0, answers_per_item=0)


def price_workers(file: LabelFile, sources: AnswerSources) -> tuple[PriceList, list[str]]:
    """The price list, and notes on any workers and sources that were not matched."""
    annotators = [
        Annotator(s.name, s.millionths, s.trusted, CROWD_ANSWERS_PER_ITEM if s.is_crowd else 1)
        for s in sources
    ]
    own_sources = map(sources.of_worker, file.workers)
    numbers = np.array([sources.index(each) if each else len(sources) for each in own_sources])
    notes = []
    if silent := [each.name for i, each in enumerate(sources) if i not in numbers]:
        notes.append(f"No answer in {file.name} comes from the source {some_of(silent)}.")
    if len(unlisted := file.workers[numbers == len(sources)]):
        annotators.append(UNLISTED)
        notes.append(
            f"No source names {count_of(len(unlisted), 'worker')} ({some_of(unlisted)}), so their "
            "answers count as already paid for. A source named 'crowd' would give them a price."
        )
    return PriceList(tuple(annotators), numbers), notes


def tabulate_spending(
    file: LabelFile, prices: PriceList, ordered: Mapping[str, Indices] | None
) -> pd.DataFrame:
    """Each source's price, its answers and their cost, and the same for any that are `ordered`."""
    names = [each.name for each in prices.annotators]
    price = np.array([each.price for each in prices.annotators], np.float64)
    answers = np.bincount(prices.annotator_of_worker[file.answers.worker], minlength=len(names))
    table = pd.DataFrame({"source": names, "price": price / MILLIONTHS, "answers": answers})
    table["spent"] = answers * price / MILLIONTHS
    if ordered is not None:
        table["buy"] = [int(ordered[name].sum()) if name in ordered else 0 for name in names]
        table["cost"] = table["buy"] * price / MILLIONTHS
    return table


def tabulate_orders(tasks: pd.Series, ordered: Mapping[str, Indices]) -> pd.DataFrame:
    """A row for each task and source, in the order of `tasks`, whose index numbers them."""
    counts = np.array([each[tasks.index] for each in ordered.values()], np.int64)
    task, source = np.nonzero(counts.reshape(len(ordered), len(tasks)).T)
    columns = {"task": tasks.array[task], "buy": counts.reshape(-1, len(tasks))[source, task]}
    return pd.DataFrame(columns | {"source": pd.array(list(ordered), "str")[source]})
