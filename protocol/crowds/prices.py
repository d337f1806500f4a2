"""Who sells answers, and at what price. Money is counted in whole millionths, so sums are exact."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.sample import Indices, Mask

MILLIONTHS = 1_000_000
CROWD_ANSWERS_PER_ITEM = 8
# With no price given, a true label costs this many answers: an expert at 1, and a worker at 0.05.
ANSWERS_PER_TRUE_LABEL = 20


def to_millionths(money: float) -> int:
    return round(money * MILLIONTHS)


def format_money(amount: float) -> str:
    """Two decimals, or as many as a small amount needs."""
    is_tiny = amount < 0.1 and round(amount, 2) != round(amount, 6)
    return f"{amount:.6f}".rstrip("0") if is_tiny else f"{amount:,.2f}"


@dataclass(frozen=True)
class Annotator:
    """A source of answers: one person, one model, or a crowd.

    Attributes:
        name: What the ledger and the reports call it.
        price: The price of one answer, in millionths.
        trusted: Whether it is the expert, whose labels count as true.
        answers_per_item: The most answers to order for one item. It is more than 1 for a crowd,
            and 0 for a source whose answers are used but never ordered.
    """

    name: str
    price: int
    trusted: bool = False
    answers_per_item: int = 1

    @property
    def is_crowd(self) -> bool:
        """Whether it stands for many workers, so that it can answer an item more than once."""
        return self.answers_per_item > 1


@dataclass(frozen=True, eq=False)
class PriceList:
    """The annotators, and for each worker the number of the annotator that it belongs to."""

    annotators: tuple[Annotator, ...]
    annotator_of_worker: Indices

    @staticmethod
    def of_crowd(workers: int, price: float, expert_price: float) -> "PriceList":
        """Return the list for one expert, and a crowd whose workers all have the same price."""
        expert = Annotator("expert", to_millionths(expert_price), trusted=True)
        crowd = Annotator("crowd", to_millionths(price), answers_per_item=CROWD_ANSWERS_PER_ITEM)
        return PriceList((expert, crowd), np.ones(workers, np.int64))

    @property
    def expert(self) -> Annotator | None:
        """The trusted annotator, if there is one."""
        return next((each for each in self.annotators if each.trusted), None)

    @property
    def price_of_worker(self) -> Indices:
        """The price of each worker's answer, in millionths."""
        return np.array([each.price for each in self.annotators])[self.annotator_of_worker]

    @property
    def is_trusted_worker(self) -> Mask:
        """Whether each worker is the expert."""
        return np.array([each.trusted for each in self.annotators])[self.annotator_of_worker]
