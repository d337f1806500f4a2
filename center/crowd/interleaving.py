"""Interleaving, by Awasthi, Blum, Haghtalab and Mansour (2017): boost three weak hypotheses.

Votes are spent only on points that matter. FILTER finds a first hypothesis's mistakes at a
constant cost for each point, and only those get a full vote.

It assumes that a random worker is right with probability a > ½ on every point; `pruning` removes
that assumption where some workers are perfect. Guarantee, with proved sizes: (ε, δ)-PAC, since
phases 2 and 3 each hold one region of the majority's error to ε/2. With noisy workers this needs a
large crowd. Cost: about m(fε/2, δ/6)/g for FILTER, plus votes on O(1/√ε) points.

It departs from the paper in three ways, which `options.as_printed` undoes. FILTER's length depends
on a. Phase 2 fits every voted point, unless `options.super_sample` is set. Phase 3 draws a fixed
number of points, so that it ends even if h₁ = h₂.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.crowd.steps import pruning
from pacwire.center.crowd.steps.votes import (
    VotingOptions,
    expected_votes,
    fit_voted,
    margin,
    round_up_to_odd,
    vote,
)
from pacwire.center.crowd.steps.worker_pool import Vote, WorkerPool
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample, majority_of
from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt

CorrectLabel = Callable[[Vote, float], Labels]
STEPS_THAT_CAN_FAIL = 6  # three votes, and three samples
VOTING_WEIGHTS = 1, 1, 1.5  # among more than two classes all three can differ, and then h₃ decides
MAX_DRAWS_WITHOUT_DISPUTE = 2**24
MAX_DRAWS_AT_ONCE = 2**20


class InterleavingOptions(VotingOptions):
    super_sample: bool = Field(
        default=False, description="in phase 2, resample as the paper does; this is not proved"
    )


class SampleSizes(NamedTuple):
    """The sizes of S₁, S₂ (which is filtered), S_C (which is not) and S₃, and FILTER's N."""

    first: int
    filtered: int
    unfiltered: int
    third: int
    filter_length: int


def boost(
    pool: WorkerPool,
    a: float,
    epsilon: float,
    delta: float,
    correct_label: CorrectLabel | None = None,
) -> Hypothesis:
    """Run the three phases, with workers who are right with probability at least `a`."""
    net = pool.net
    printed = is_printed(net.setting)
    step_delta = delta / STEPS_THAT_CAN_FAIL
    sizes = sample_sizes(net.setting, a, epsilon, delta)
    correct_label = correct_label or partial(vote, a=a)

    def label_correctly(ballot: Vote) -> Sample:
        return Sample(ballot.points, correct_label(ballot, step_delta))

    # Phase 1: learn h₁ from a small sample with correct labels.
    with net.phase("first"):
        h1 = fit_voted(net, label_correctly(pool.open_vote(sizes.first)))

    # Phase 2: FILTER a large sample for h₁'s mistakes, and learn h₂ on those and a fresh sample.
    with net.phase("filter"):
        ballot = pool.open_vote(sizes.filtered + sizes.unfiltered)
        kept = filter_points(ballot, np.arange(sizes.filtered), h1, sizes.filter_length)
    with net.phase("second"):
        unfiltered = sizes.filtered + np.arange(sizes.unfiltered)
        sample = label_correctly(ballot.revote(np.concatenate([kept, unfiltered])))
        if printed or InterleavingOptions.of(net.setting).super_sample:
            sample = super_sample(sample, h1, sizes.unfiltered, net.rng)
        h2 = fit_voted(net, sample)

    # Phase 3: learn h₃ where h₁ and h₂ disagree.
    with net.phase("third"):
        draw = draw_until_disputed if printed else draw_and_keep_disputed
        disputed = draw(net, h1, h2, sizes.third)
        h3 = fit_voted(net, label_correctly(Vote(pool, disputed))) if len(disputed) else h1

    net.report(filtered=sizes.filtered, kept=len(kept), disputed=len(disputed))
    return majority_of([h1, h2, h3], VOTING_WEIGHTS)


def draw_and_keep_disputed(net: CrowdNetwork, h1: Hypothesis, h2: Hypothesis, size: int) -> Points:
    """Draw `size` points, and return those on which the two hypotheses disagree."""
    points = net.draw(size)
    disputed: Points = points[h1.predict(points) != h2.predict(points)]
    return disputed


def draw_until_disputed(net: CrowdNetwork, h1: Hypothesis, h2: Hypothesis, size: int) -> Points:
    """Phase 3 as printed: sample `size` points of disagreement, by rejection."""
    found = np.zeros(0, np.int64)
    drawn = 0
    while len(found) < size:
        if drawn > MAX_DRAWS_WITHOUT_DISPUTE and not len(found):
            reason = f"As printed, phase 3 does not end: h₁ and h₂ agree on {drawn:,} points."
            raise Halt("infeasible", reason)
        # Each batch adds a sixteenth, so at most that share of the draws goes unused.
        batch = min(max(size - len(found), drawn // 16), MAX_DRAWS_AT_ONCE)
        found = np.append(found, draw_and_keep_disputed(net, h1, h2, batch))
        drawn += batch
    return found[:size]


def filter_points(ballot: Vote, rows: Indices, h: Hypothesis, length: int) -> Indices:
    """FILTER: discard a point as soon as an odd number of workers has a majority for h."""
    predicted = h.predict(ballot.points).astype(np.int64)
    for asked in range(1, min(length, len(ballot.pool)) + 1, 2):
        ballot.ask(rows, min(asked, 2))
        agreeing = ballot.tally[rows, predicted[rows]]
        rows = rows[2 * agreeing <= ballot.asked[rows]]
    return rows


def filter_length(a: float, epsilon: float) -> int:
    """N: a point that h gets right survives this many workers with probability at most √ε."""
    return 1 if a == 1 else round_up_to_odd(math.log(epsilon) / math.log(4 * a * (1 - a)))


def super_sample(sample: Sample, h: Hypothesis, size: int, rng: np.random.Generator) -> Sample:
    """Resample with replacement: half from the points that h gets wrong, and half from the rest."""
    wrong = sample.mistakes_of(h)
    parts = [rows for rows in map(np.flatnonzero, (wrong, ~wrong)) if len(rows)]
    return Sample.join(sample[rng.choice(rows, math.ceil(size / len(parts)))] for rows in parts)


def sample_sizes(setting: CrowdSetting, a: float, epsilon: float, delta: float) -> SampleSizes:
    m = setting.sample_size
    step_delta = delta / STEPS_THAT_CAN_FAIL
    retention = margin(a) / a  # f, the probability that FILTER keeps a mistake
    if is_printed(setting):
        first = 2 * m(math.sqrt(epsilon), step_delta)
        return SampleSizes(
            first=first,
            filtered=m(epsilon, delta),
            unfiltered=m(math.sqrt(epsilon), delta),
            third=first,
            filter_length=round_up_to_odd(math.log(1 / epsilon)),
        )
    first = m(math.sqrt(epsilon) / 2, step_delta)
    return SampleSizes(
        first=first,
        filtered=m(retention * epsilon / 2, step_delta),
        unfiltered=first,
        third=m(epsilon / 2, step_delta),
        filter_length=filter_length(a, epsilon),
    )


def _prunes(setting: CrowdSetting) -> bool:
    return setting.alpha <= 0.5 and not setting.mean_noise


def forecast(setting: CrowdSetting) -> Forecast:
    """With pruning this is one full attempt. A gang that is found out at once costs far less."""
    if _prunes(setting):
        points = pruning.check_size(setting)
        labels = points * pruning.votes_for_check(setting)
        return Forecast(examples_drawn=points, labels=labels, examples_held=points)
    a = setting.accuracy
    step_delta = setting.delta / STEPS_THAT_CAN_FAIL
    first, filtered, unfiltered, third, _ = sample_sizes(setting, a, setting.epsilon, setting.delta)
    first_error = setting.hypotheses.dimension / first
    third_drawn = third / first_error if is_printed(setting) else third
    voted = first + unfiltered + (filtered + third_drawn) * first_error
    labels = filtered / margin(a) + voted * expected_votes(setting, first, step_delta, a)
    return Forecast(
        examples_drawn=first + unfiltered + filtered + third_drawn,
        labels=labels,
        examples_held=filtered,
        labels_held=labels / 2,
    )


AS_PROVED = Assumption(
    "proved sizes are not super-sampled",
    lambda s: s.options.sizes != "proved" or not InterleavingOptions.of(s).super_sample,
    "Its proof does not cover options.super_sample.",
)


@register("interleaving", options=InterleavingOptions, forecast=forecast, assumes=[AS_PROVED])
def interleaving(net: CrowdNetwork) -> Hypothesis:
    """Vote only on a first hypothesis's likely mistakes, and prune workers if α ≤ ½."""
    setting = net.setting
    if is_printed(setting):
        report_printed(
            net,
            "the slides' sample sizes, FILTER of length ln(1/ε), super-sampling, and pruning "
            "below a majority of 1 − α/2",
        )
    if _prunes(setting):
        return pruning.with_pruning(net, boost)
    return boost(WorkerPool(net), setting.accuracy, setting.epsilon, setting.delta)
