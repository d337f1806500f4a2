"""The source, and so the price, of each worker in a label file."""

import numpy as np

from pacwire.errors import count_of, some_of
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.sources_file import AnswerSources
from pacwire.protocol.crowds.prices import CROWD_ANSWERS_PER_ITEM, Annotator, PriceList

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
