"""Interleaving, by Awasthi, Blum, Haghtalab and Mansour (2017): boost three weak hypotheses.

Votes are spent only on points that matter. FILTER finds a first hypothesis's mistakes at a
constant cost for each point, and only those get a full vote.

It assumes that a random worker is right with probability a > ½ on every point; `pruning` removes
that assumption where some workers are perfect. Guarantee, with proved sizes: (ε, δ)-PAC, since
steps 2 and 3 each hold one region of the majority's error to ε/2. With noisy workers this needs a
large crowd. Cost: about m(fε/2, δ/6)/g for FILTER, plus votes on O(1/√ε) points.

Departures: FILTER's length follows from a; step 2 fits every voted point unless
`options.super_sample` is set; and step 3 draws a fixed number of points, so it ends if h₁ = h₂.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.crowd.steps import pruning
from pacwire.center.crowd.steps.poll import Poll, Pool
from pacwire.center.crowd.steps.votes import Voting, fit_voted, margin, mean_votes, vote
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample, majority_of
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting

CorrectLabel = Callable[[Poll, float], Labels]
STEPS_THAT_CAN_FAIL = 6  # three votes, and three samples


class Interleaving(Voting):
    super_sample: bool = Field(
        default=False, description="resample as the paper does, outside our guarantee"
    )


class SampleSizes(NamedTuple):
    weak: int
    filtered: int
    tie_breaking: int


def boost(
    pool: Pool, a: float, epsilon: float, delta: float, correct_label: CorrectLabel | None = None
) -> Hypothesis:
    net = pool.net
    step_delta = delta / STEPS_THAT_CAN_FAIL
    sizes = sample_sizes(net.setting, a, epsilon, step_delta)
    correct_label = correct_label or partial(vote, a=a)

    def labelled(poll: Poll) -> Sample:
        return Sample(poll.points, correct_label(poll, step_delta))

    # Phase 1: learn h₁ from a small sample with correct labels.
    with net.phase("first"):
        h1 = fit_voted(net, labelled(pool.poll(sizes.weak)))

    # Phase 2: FILTER a large sample for h₁'s mistakes, and learn h₂ on those and a fresh sample.
    with net.phase("filter"):
        poll = pool.poll(sizes.filtered + sizes.weak)
        suspects = filter_points(poll, np.arange(sizes.filtered), h1, filter_length(a, epsilon))
    with net.phase("second"):
        unfiltered = sizes.filtered + np.arange(sizes.weak)
        sample = labelled(poll.fresh(np.concatenate([suspects, unfiltered])))
        if Interleaving.of(net.setting).super_sample:
            sample = super_sample(sample, h1, sizes.weak, net.rng)
        h2 = fit_voted(net, sample)

    # Phase 3: learn h₃ where h₁ and h₂ disagree.
    with net.phase("third"):
        points = net.draw(sizes.tie_breaking)
        disputed = points[h1.predict(points) != h2.predict(points)]
        h3 = fit_voted(net, labelled(Poll(pool, disputed))) if len(disputed) else h1

    net.report(filtered=sizes.filtered, kept=len(suspects), disputed=len(disputed))
    # Among more than two classes all three can differ, and then h₃ decides.
    return majority_of([h1, h2, h3], [1, 1, 1.5])


def filter_points(poll: Poll, rows: Indices, h: Hypothesis, length: int) -> Indices:
    """FILTER: discard a point as soon as an odd number of workers has a majority for h."""
    predicted = h.predict(poll.points).astype(np.int64)
    for asked in range(1, min(length, len(poll.pool.order)) + 1, 2):
        poll.more(rows, min(asked, 2))
        agreeing = poll.tally[rows, predicted[rows]]
        rows = rows[2 * agreeing <= poll.asked[rows]]
    return rows


def filter_length(a: float, epsilon: float) -> int:
    """N: a point that h gets right survives this many workers with probability at most √ε."""
    return 1 if a == 1 else math.ceil(math.log(epsilon) / math.log(4 * a * (1 - a))) | 1


def super_sample(sample: Sample, h: Hypothesis, size: int, rng: np.random.Generator) -> Sample:
    """Half from the points that h gets wrong, and half from the rest."""
    wrong = sample.mistakes_of(h)
    parts = [rows for rows in map(np.flatnonzero, (wrong, ~wrong)) if len(rows)]
    return Sample.join(sample[rng.choice(rows, math.ceil(size / len(parts)))] for rows in parts)


def sample_sizes(setting: CrowdSetting, a: float, epsilon: float, delta: float) -> SampleSizes:
    retention = margin(a) / a  # the chance that FILTER keeps a mistake
    return SampleSizes(
        weak=setting.sample_size(math.sqrt(epsilon) / 2, delta),
        filtered=setting.sample_size(retention * epsilon / 2, delta),
        tie_breaking=setting.sample_size(epsilon / 2, delta),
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
    weak, filtered, tie_breaking = sample_sizes(setting, a, setting.epsilon, step_delta)
    first_error = setting.hypotheses.dimension / weak
    voted = 2 * weak + (filtered + tie_breaking) * first_error
    labels = filtered / margin(a) + voted * mean_votes(setting, weak, step_delta, a)
    return Forecast(
        examples_drawn=2 * weak + filtered + tie_breaking,
        labels=labels,
        examples_held=filtered,
        labels_held=labels / 2,
    )


AS_PROVED = Assumption(
    "proved sizes are not super-sampled",
    lambda s: s.options.sizes != "proved" or not Interleaving.of(s).super_sample,
    "Its proof does not cover options.super_sample.",
)


@register("interleaving", options=Interleaving, forecast=forecast, assumes=[AS_PROVED])
def interleaving(net: CrowdNetwork) -> Hypothesis:
    """Vote only on likely mistakes; prune when α ≤ ½."""
    setting = net.setting
    if _prunes(setting):
        return pruning.with_pruning(net, boost)
    return boost(Pool(net), setting.accuracy, setting.epsilon, setting.delta)
