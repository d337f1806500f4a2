"""When to stop boosting, and which model to return, from the losses on validation rows.

Training loss is no guide: with noisy labels it goes on falling while the model gets worse.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

FIRST_VALIDATION = 12  # rounds
VALIDATIONS_PER_DOUBLING = 3
# With one score, boosting goes on while it gains the tolerance in this many rounds. A round costs
# more with several scores, so the number is divided by the square root of theirs.
ROUNDS_TO_GAIN_TOLERANCE = 150
# The standard deviation, over rows, of the change in loss when the number of rounds doubles.
CHANGE_DEVIATION = 0.05


class ValidationLoss(NamedTuple):
    """The metric's `loss` on `rows` validation rows, after `rounds` rounds.

    A count of mistakes jumps about too much to show a trend. So `smooth_loss` is the Brier score
    for the metrics that count mistakes, and is the same as `loss` for the others.
    """

    rounds: int
    rows: int
    loss: float
    smooth_loss: float


def validation_rounds(max_rounds: int) -> list[int]:
    """The rounds after which to validate: 12, 15, 19, 24, 30 and so on, and the last."""
    doublings = math.log2(max_rounds / FIRST_VALIDATION)
    steps = range(math.ceil(VALIDATIONS_PER_DOUBLING * doublings))
    earlier = {round(FIRST_VALIDATION * 2 ** (step / VALIDATIONS_PER_DOUBLING)) for step in steps}
    return sorted(earlier | {max_rounds})


def should_stop(history: Sequence[ValidationLoss], tolerance: float, scores: int) -> bool:
    """Whether the second half of the rounds gained too little, even allowing for chance."""
    if len(history) <= VALIDATIONS_PER_DOUBLING:
        return False
    losses = _losses(history)
    gain = min(losses[:-VALIDATIONS_PER_DOUBLING]) - min(losses[-VALIDATIONS_PER_DOUBLING:])
    rounds = history[-1].rounds - history[-1 - VALIDATIONS_PER_DOUBLING].rounds
    required = tolerance * rounds * math.sqrt(scores) / ROUNDS_TO_GAIN_TOLERANCE
    # With very few validation rows, the allowance for chance alone would keep boosting going.
    return gain + min(_standard_error(history[-1]), tolerance / 2) < required


def best_round(history: Sequence[ValidationLoss]) -> int:
    """The latest round whose loss is within a standard error of the lowest."""
    losses = _losses(history)
    acceptable = min(losses) + _standard_error(history[-1])
    return max(
        each.rounds for each, loss in zip(history, losses, strict=True) if loss <= acceptable
    )


def _losses(history: Sequence[ValidationLoss]) -> list[float]:
    """The smooth losses, on the scale of the metric."""
    recent = history[-1 - VALIDATIONS_PER_DOUBLING :]
    smooth = sum(each.smooth_loss for each in recent)
    scale = sum(each.loss for each in recent) / smooth if smooth else 0
    return [scale * each.smooth_loss for each in history]


def _standard_error(latest: ValidationLoss) -> float:
    """Of a gain. No gain can be larger than the loss that is left."""
    return min(CHANGE_DEVIATION / math.sqrt(max(latest.rows, 1)), latest.loss)
