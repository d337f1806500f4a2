"""What every party can work out from the board: the trees so far, and the codes for the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.retries import by_site
from pacwire.learning.models.boosted_trees import DecisionTree, ScoreTree, TreeEnsemble
from pacwire.learning.sample import Indices
from pacwire.protocol import UpTo, message
from pacwire.protocol.compression.range_coder import Decoder, encode
from pacwire.protocol.compression.symbol_counts import SymbolCounts
from pacwire.protocol.compression.tree_code import TreeCode

VALUE_STEP = 1 / 8  # leaf values are whole multiples of this
LARGEST_VALUE = 8  # in steps
AVERAGING_POWER = 3


def last_score(setting: Any) -> int:
    return max(setting.classes - 1, 1)


@message
class ProposedTrees:
    """One site's trees, and the score that each is for."""

    discloses: ClassVar[str] = "models"
    scores: Annotated[NDArray[np.int64], UpTo(last_score)]
    code: bytes


@message
class LeafValues:
    code: bytes


@dataclass(frozen=True, eq=False)
class BoostingState:
    """The model to `start` from, and the trees that each of the `rounds` added to it."""

    start: TreeEnsemble
    tree_code: TreeCode
    value_counts: SymbolCounts
    rounds: tuple[list[ScoreTree], ...] = ()

    def encode_values(self, steps: Indices) -> LeafValues:
        distributions = self.value_counts.distributions(np.zeros_like(steps))
        return LeafValues(encode([(steps + LARGEST_VALUE, distributions)]))

    def averaged_model(self) -> TreeEnsemble:
        """A running mean of the models after each round, which smooths out their large steps.

        It has the same trees as the latest model, with smaller values in the recent ones.
        """
        trees: list[ScoreTree] = []
        share_of_earlier_models = 1.0
        for number, added in reversed(list(enumerate(self.rounds, 1))):
            share_of_earlier_models *= 1 - averaging_rate(number)
            weight = 1 - share_of_earlier_models
            trees += [tree._replace(values=weight * tree.values) for tree in added]
        return replace(self.start, trees=trees[::-1])


def averaging_rate(round_number: int) -> float:
    """The weight of a round's model in the running mean (Shamir and Zhang 2013)."""
    return AVERAGING_POWER / (round_number + AVERAGING_POWER - 1)


def first_state(setting: Any, start: TreeEnsemble) -> BoostingState:
    value_counts = SymbolCounts(np.full((1, 2 * LARGEST_VALUE + 1), 1 / 2), memory=0.9)
    return BoostingState(start, TreeCode.first(start.quantizer), value_counts)


def decode_proposals(
    setting: Any, state: BoostingState, *rounds: Mapping[int, ProposedTrees]
) -> dict[int, DecisionTree]:
    """This round's tree for each score."""
    trees: dict[int, DecisionTree] = {}
    for reply in by_site(rounds).values():
        decoded = state.tree_code.decode(reply.code, len(reply.scores))
        trees.update(zip(reply.scores.tolist(), decoded, strict=True))
    return dict(sorted(trees.items()))


def next_state(
    setting: Any, state: BoostingState, trees: Mapping[int, DecisionTree], values: LeafValues
) -> BoostingState:
    leaf_counts = [tree.leaf_count for tree in trees.values()]
    contexts = np.zeros(sum(leaf_counts), np.int64)
    symbols = Decoder(values.code).decode(state.value_counts.distributions(contexts))
    each_tree = np.split((symbols - LARGEST_VALUE) * VALUE_STEP, np.cumsum(leaf_counts)[:-1])
    added = [ScoreTree(*item, own) for item, own in zip(trees.items(), each_tree, strict=True)]
    return BoostingState(
        state.start,
        state.tree_code.updated(list(trees.values())),
        state.value_counts.updated(contexts, symbols),
        (*state.rounds, added),
    )
