"""Sites send the rows nearest the model's decision boundary, binned and entropy-coded.

After Daumé, Phillips, Saha and Venkatasubramanian (2012), with the margin sampling of Scheffer,
Decomain and Wrobel (2001).

1. The sites upload a small random sample. Every site reads it, and fits the same models.
2. Each site reports how the models do on its validation rows, which are never uploaded, and how
   many of its other rows lie near the boundary. From these reports the center chooses a model, and
   excludes any site whose labels contradict the rest.
3. The sites upload a quarter as many rows again, those nearest the boundary. Go to step 2.

Where classes overlap, boundary rows are mostly noise. So after two rounds without improvement, half
of each batch is random. It stops after six such rounds, or when half the rows have been uploaded.

Cost: few rows, but every site must receive each of them. That suits a broadcast medium. On a star
it often costs more than `send-all`. The rows that are sent are coarse, but not private.
"""

import numpy as np
from pydantic import Field

from pacwire.center.federated.steps.allocation import split_in_proportion
from pacwire.center.federated.steps.bins import BinningOptions, agree_on_bins
from pacwire.center.federated.steps.boundary_messages import (
    CommonState,
    ExcludedSites,
    PerClassValidation,
    SampleRequest,
    Validate,
    common_state,
)
from pacwire.center.federated.steps.budget import BitBudget
from pacwire.center.federated.steps.exclusion import find_excluded, find_outliers, note_excluded
from pacwire.center.federated.steps.handshake import (
    LabelCounts,
    handshake,
    post_class_totals,
    setting_of,
)
from pacwire.center.federated.steps.metric_counts import count_for_metric
from pacwire.center.federated.steps.sampling import forecast
from pacwire.center.federated.steps.site_dataset import count_validation_rows
from pacwire.center.federated.steps.uploaded_rows import CANDIDATES, add_rows, no_rows
from pacwire.center.federated.steps.validation_state import (
    ROWS_TO_SETTLE,
    ValidationState,
    largest_metric_count,
)
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.models.blend import Blend
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import Network, Shared, SitesSetting
from pacwire.protocol.options import PositiveCount

FIRST_BATCH, FIRST_BATCH_PER_CLASS = 100, 10  # rows; the larger applies
SMALLEST_BATCH = 30
GROWTH = 1 / 4  # a batch's size, as a share of the rows so far
STALLED = 2  # rounds without improvement, after which half of each batch is random
PATIENCE = 6  # rounds without improvement, after which it stops
MAX_COST_FRACTION = 1 / 10  # of the plain table's bits; beyond it, the patience is one round
MOST_ROUNDS = 200


class BoundaryOptions(BinningOptions):
    most_rows: PositiveCount = Field(
        default=20_000, description="stop once this many rows have been uploaded"
    )


@register("boundary-rows", options=BoundaryOptions, forecast=forecast)
def boundary_rows(net: Network) -> Hypothesis:
    """Send the binned rows that lie nearest the model's decision boundary."""
    setting = setting_of(net)
    counts = handshake(net)
    totals = post_class_totals(net, counts)
    uploaded = net.share(no_rows, agree_on_bins(net, counts, totals))
    exclusions: list[Shared[ExcludedSites]] = []  # the latest, once there is one
    state = net.share(common_state, uploaded, totals)
    validation = ValidationState(setting, counts)
    budget = BitBudget(net, links=len(counts.sites), overhead=_bits_beside_rows(setting))
    random_rows = row_bits = 0

    for rounds in range(1, MOST_ROUNDS + 1):
        requests = _plan_batch(net, state, counts, validation, budget)
        with net.phase("rows"):
            batches = net.ask(requests)
        budget.record(batch.rows for batch in batches.values())
        random_rows += sum(requests[site].random for site in batches)
        row_bits += sum(8 * len(batch.rows.code) for batch in batches.values())
        uploaded = net.share(add_rows, uploaded, batches)
        state = net.share(common_state, uploaded, totals, *exclusions)
        rows = len(net.read(uploaded).binned)

        with net.phase("check"):
            request = Validate(state, validation.best_model, validation.is_running)
            validation.update(net.broadcast(request, to=counts.sites), rows)
        with net.phase("exclusion"):
            excluded = _find_excluded(net, state, counts, validation)
            if not np.array_equal(excluded, validation.excluded):
                validation.exclude(excluded)
                exclusions = [net.post(ExcludedSites(excluded))]
                state = net.share(common_state, uploaded, totals, *exclusions)

        model = _best_model(setting, net.read(state), validation)
        net.checkpoint(model)
        net.report(passes=rounds, uniform_rows=random_rows, learners=list(model.weights))
        net.report(distrusted=np.flatnonzero(excluded))
        cost_fraction = row_bits / (setting.total_rows * setting.example_bits)
        if (
            should_stop(validation.stale_rounds, rows, setting.total_rows, cost_fraction)
            or rows >= BoundaryOptions.of(setting).most_rows
            or not _count_unsent(net.read(state), counts).any()
        ):
            break
    note_excluded(net, validation.excluded)
    return model


def should_stop(stale_rounds: int, rows: int, total_rows: int, cost_fraction: float) -> bool:
    """`rows` have been uploaded, for `cost_fraction` of the bits in the uncompressed table."""
    patience = 1 if cost_fraction > MAX_COST_FRACTION else PATIENCE
    has_settled = cost_fraction > MAX_COST_FRACTION or rows >= min(ROWS_TO_SETTLE, total_rows / 4)
    has_sent_half = rows >= max(total_rows / 2, ROWS_TO_SETTLE)
    return (stale_rounds >= patience and has_settled) or has_sent_half


def _plan_batch(
    net: Network,
    state: Shared[CommonState],
    counts: LabelCounts,
    validation: ValidationState,
    budget: BitBudget,
) -> dict[int, SampleRequest]:
    """Sites share the random rows by how many they have left, and the rest by margin mass."""
    rows = len(net.read(state).uploaded.binned)
    unsent = _count_unsent(net.read(state), counts)
    margin_mass = validation.margin_mass * (unsent > 0)
    first = max(FIRST_BATCH, FIRST_BATCH_PER_CLASS * net.setting.classes)
    wanted = max(round(GROWTH * rows), SMALLEST_BATCH) if rows else first
    room = BoundaryOptions.of(net.setting).most_rows - rows
    size = budget.limit(min(wanted, int(unsent.sum()), room))
    if not rows or not margin_mass.any():
        random_count = size
    else:
        random_count = size // 2 if validation.stale_rounds >= STALLED else 0
    random = split_in_proportion(random_count, unsent)
    nearest = split_in_proportion(size - random_count, margin_mass)
    asked = np.flatnonzero(random + nearest).tolist()
    return {i: SampleRequest(state, validation.best_model, random[i], nearest[i]) for i in asked}


def _count_unsent(state: CommonState, counts: LabelCounts) -> Indices:
    """How many more rows each site could be asked for."""
    sent = np.bincount(state.uploaded.senders, minlength=len(counts.sizes))
    training = counts.sizes - count_validation_rows(counts.sizes)
    unsent: Indices = np.where(state.excluded, 0, training - sent)
    return unsent


def _find_excluded(
    net: Network, state: Shared[CommonState], counts: LabelCounts, validation: ValidationState
) -> Mask:
    """The sites count their validation rows by class only while some site is in doubt."""
    outliers = find_outliers(validation.rows, validation.correct)
    if not (outliers | validation.excluded).any():
        return validation.excluded
    replies = net.broadcast(PerClassValidation(state, validation.best_model), to=counts.sites)
    rows, correct = np.zeros((2, *counts.counts.shape), np.int64)
    for site, reply in replies.items():
        rows[site], correct[site] = reply.rows, reply.correct
    has_replied = np.isin(net.players, list(replies))
    excluded = find_excluded(outliers, rows, correct, counts.sizes)
    return np.where(has_replied, excluded, validation.excluded)


def _best_model(setting: SitesSetting, state: CommonState, validation: ValidationState) -> Blend:
    learners = CANDIDATES[validation.best_model]
    weights = dict.fromkeys(learners, 1 / len(learners))
    rows, quantizer = state.uploaded.without(state.excluded), state.uploaded.quantizer
    return Blend(weights, rows, quantizer, setting.metric, state.class_shares)


def _bits_beside_rows(setting: SitesSetting) -> int:
    """About the most that a round's requests and validation reports can cost."""
    nothing, shares = np.zeros((0, setting.classes)), np.full(setting.classes, 1 / setting.classes)
    numbers = 1 + len(count_for_metric(setting.metric, np.zeros(0), nothing, shares))
    report = len(CANDIDATES) * numbers * largest_metric_count(setting).bit_length()
    return setting.k * (report + 4 * setting.total_rows.bit_length())
