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

import numpy as np

from pacwire.center.crowd import pruning
from pacwire.center.crowd.poll import Poll, Pool
from pacwire.center.crowd.votes import fit_voted, margin, mean_votes, vote
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.ensembles import majority_of
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting

CorrectLabel = Callable[[Poll, float], Labels]


def interleaving(net: CrowdNetwork) -> Hypothesis:
    setting = net.setting
    if _prunes(setting):
        return pruning.with_pruning(net, boost)
    return boost(Pool(net), setting.accuracy, setting.epsilon, setting.delta, None)


def boost(
    pool: Pool, a: float, epsilon: float, delta: float, correct_label: CorrectLabel | None
) -> Hypothesis:
    net, correct_label, delta = pool.net, correct_label or partial(vote, a=a), delta / 6
    weak, filtered, tie_breaking = _sizes(net.setting, a, epsilon, delta)

    def labelled(poll: Poll) -> Sample:
        return Sample(poll.points, correct_label(poll, delta))

    with net.phase("first"):
        h1 = fit_voted(net, labelled(Poll(pool, net.draw(weak))))

    with net.phase("filter"):
        poll = Poll(pool, net.draw(filtered + weak))
        suspects = filter_points(poll, np.arange(filtered), h1, filter_length(a, epsilon))
    with net.phase("second"):
        sample = labelled(poll.fresh(np.concatenate([suspects, filtered + np.arange(weak)])))
        if net.setting.options.super_sample:
            sample = _balanced(sample, h1, weak, net.rng)
        h2 = fit_voted(net, sample)

    with net.phase("third"):
        points = net.draw(tie_breaking)
        disputed = points[h1.predict(points) != h2.predict(points)]
        h3 = fit_voted(net, labelled(Poll(pool, disputed))) if len(disputed) else h1
    net.report(filtered=filtered, kept=len(suspects), disputed=len(disputed))
    return majority_of([h1, h2, h3])


def filter_points(poll: Poll, rows: Indices, h: Hypothesis, length: int) -> Indices:
    """FILTER: discard a point as soon as an odd number of workers has a majority for h."""
    sides = np.where(h.predict(poll.points), 1, -1)
    for asked in range(1, min(length, len(poll.pool.order)) + 1, 2):
        poll.more(rows, min(asked, 2))
        rows = rows[poll.lead[rows] * sides[rows] <= 0]
    return rows


def filter_length(a: float, epsilon: float) -> int:
    """N: a point that h gets right survives this many workers with probability at most √ε."""
    return 1 if a == 1 else math.ceil(math.log(epsilon) / math.log(4 * a * (1 - a))) | 1


def _balanced(sample: Sample, h: Hypothesis, size: int, rng: np.random.Generator) -> Sample:
    """Super-sampling: half from the points that h gets wrong, and half from the rest."""
    wrong = sample.mistakes_of(h)
    parts = [rows for rows in map(np.flatnonzero, (wrong, ~wrong)) if len(rows)]
    return Sample.join(sample[rng.choice(rows, math.ceil(size / len(parts)))] for rows in parts)


def _sizes(setting: CrowdSetting, a: float, epsilon: float, delta: float) -> list[int]:
    retention = margin(a) / a
    errors = math.sqrt(epsilon) / 2, retention * epsilon / 2, epsilon / 2
    return [setting.sample_size(error, delta) for error in errors]


def _prunes(setting: CrowdSetting) -> bool:
    return setting.alpha <= 0.5 and not setting.mean_noise


def forecast(setting: CrowdSetting) -> Forecast:
    """With pruning this is one full attempt. A gang that is found out at once costs far less."""
    if _prunes(setting):
        points, votes = pruning.check_size(setting), pruning.votes_for_check(setting)
        return Forecast(examples_drawn=points, labels=points * votes, examples_held=points)
    a, epsilon, delta = setting.accuracy, setting.epsilon, setting.delta / 6
    weak, filtered, tie_breaking = _sizes(setting, a, epsilon, delta)
    first_error = setting.hypotheses.dimension / weak
    voted = 2 * weak + (filtered + tie_breaking) * first_error
    labels = filtered / margin(a) + voted * mean_votes(setting, weak, delta, a)
    return Forecast(
        examples_drawn=2 * weak + filtered + tie_breaking,
        labels=labels,
        examples_held=filtered,
        labels_held=labels / 2,
    )
