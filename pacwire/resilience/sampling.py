"""Monte Carlo estimates that run until a given standard error is reached.

Only the edges are sampled. Given the open edges, the average over which vertices are infected from
outside is computed exactly, which lowers the variance.
"""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.randomness import generator
from pacwire.resilience.belief_propagation import MAX_SWEEPS, LoopCorrection
from pacwire.resilience.percolation import cluster_totals, vertex_health
from pacwire.resilience.trees import WeightedGraph

MIN_SAMPLES = 32
STEPS_PER_BATCH = 200_000
MIN_BATCHES = 8
PILOT_EXPLORATIONS = 1000
MIN_STARTS_PER_VERTEX = 1 / 4  # so that a dense part is explored to its end ten times or more
STEPS_PER_EDGE_TRIED = 3  # an exploration jumps about in memory
MAX_STEPS = 2e11  # vertices and edges visited: about twenty minutes on one core
MAX_DISAGREEMENT = 5  # in standard errors, between the pilot and the loop correction
# The sample grows to a little more than seems to be needed, but by limited steps.
SAMPLE_MARGIN = 1.05
MAX_GROWTH_FACTOR = 4
MAX_NEW_BATCHES = 1000

Sampler = Callable[[int, np.random.Generator], Array]


@dataclass(frozen=True)
class MonteCarloEstimate:
    mean: Array
    error: Array
    samples: int
    steps: int  # for each sample

    def steps_for(self, target: float) -> float:
        """The total steps needed to bring the standard error down to `target`."""
        with np.errstate(over="ignore"):
            return float(self.samples * self.steps * (self.error.max() / target) ** 2)


def sample_until_precise(
    batch: Sampler, steps: int, target: float, seed: int, controls: int = 0
) -> MonteCarloEstimate:
    """Average the columns of `batch(count, rng)` until every standard error is within `target`."""
    return _final_estimate(_refine_estimate(batch, steps, target, seed, controls), target)


def _final_estimate(estimates: Iterable[MonteCarloEstimate], target: float) -> MonteCarloEstimate:
    """Run the estimates to their end, but refuse as soon as that is seen to take too long."""
    for found in estimates:
        if (needed := found.steps_for(target)) > MAX_STEPS and found.error.max() > target:
            within = found.error.max() * np.sqrt(found.samples * found.steps / MAX_STEPS)
            raise InputError(
                f"That standard error needs about {needed / found.steps:.1e} samples, past the "
                f"limit of {MAX_STEPS / found.steps:.1e} for this graph. Ask for one at least "
                f"{1.5 * within / target:.2g} times as large."
            )
    return found


def _refine_estimate(
    batch: Sampler,
    steps: int,
    target: float,
    seed: int,
    controls: int = 0,
    min_samples: int = MIN_SAMPLES,
) -> Iterator[MonteCarloEstimate]:
    """Estimates from more and more samples, of which the last is within `target`.

    The last `controls` columns are control variates, with mean zero. Each batch has
    its own generator, so the number of threads changes nothing.
    """
    each = max(1, STEPS_PER_BATCH // steps)

    def moments(index: int) -> tuple[Array, Array]:
        rows = batch(each, generator(seed, "contagion", index)) - origin
        basis = np.column_stack([np.ones(each), rows[:, rows.shape[1] - controls :]])
        return np.einsum("sb,sc->bc", basis, rows), (rows**2).sum(axis=0)

    origin = batch(1, generator(seed, "origin"))[0]  # keeps small variances from being rounded away
    products = np.zeros((controls + 1, len(origin)))
    squares = np.zeros(len(origin))
    done = 0
    wanted = max(MIN_BATCHES, -(-min_samples // each))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while True:
            for more_products, more_squares in pool.map(moments, range(done, wanted)):
                products = products + more_products
                squares = squares + more_squares
            done = wanted
            found = MonteCarloEstimate(
                *_regress(origin, products, squares, done * each), done * each, steps
            )
            yield found
            if found.error.max() <= target:
                return
            needed = found.steps_for(target) / (each * steps)
            most = min(MAX_GROWTH_FACTOR * done, done + MAX_NEW_BATCHES)
            wanted = int(min(SAMPLE_MARGIN * needed, most)) + 1


def _regress(origin: Array, products: Array, squares: Array, n: int) -> tuple[Array, Array]:
    """Correct the means by regression on the control variates. Return them and their errors."""
    own = len(origin) - len(products) + 1
    mean = products[0] / n
    covariance = products[1:] / n - np.outer(mean[own:], mean)
    inverse = np.linalg.pinv(covariance[:, own:], hermitian=True, rtol=1e-10)
    slopes = inverse @ covariance
    offset = (origin + mean)[own:]
    unexplained = np.maximum(squares / n - mean**2 - (slopes * covariance).sum(axis=0), 0)
    error = np.sqrt(unexplained * (1 + offset @ inverse @ offset) / (n - len(products)))
    return (origin + mean - offset @ slopes)[:own], error[:own]


def healthy_count(
    graph: WeightedGraph, p: float, extract: Callable[[Array], Array], target: float, seed: int
) -> MonteCarloEstimate:
    """Estimate `extract` of the healthy count, by the cheaper of two unbiased methods.

    A pilot run of plain percolation sets the budget. The loop correction is used only if it stays
    within that budget and agrees with the pilot.
    """
    percolations = _estimate_by_percolation(graph, p, extract, target, seed)
    rough = next(percolations)
    budget = min(rough.steps_for(target), MAX_STEPS)
    propagation_can_pay = budget > 2 * MAX_SWEEPS * rough.steps
    if np.isrealobj(graph.safe) and propagation_can_pay:
        for found in _estimate_by_loop_correction(graph, p, target, seed, budget):
            disagrees = abs(found.mean - rough.mean) > MAX_DISAGREEMENT * np.hypot(
                found.error, rough.error
            )
            if disagrees or found.steps_for(target) > budget:
                break
            if found.error.max() <= target:
                return found
    return _final_estimate(chain([rough], percolations), target)


def _estimate_by_loop_correction(
    graph: WeightedGraph, p: float, target: float, seed: int, budget: float
) -> Iterator[MonteCarloEstimate]:
    correction = LoopCorrection(graph, p, target / graph.size.sum())
    steps = STEPS_PER_EDGE_TRIED * correction.steps(PILOT_EXPLORATIONS, generator(seed, "steps"))
    min_samples = max(
        MIN_STARTS_PER_VERTEX * len(graph.safe), graph.size.sum() / target, PILOT_EXPLORATIONS
    )
    if min_samples * steps > budget:
        return
    for found in _refine_estimate(
        correction.batch, steps, target, seed, min_samples=math.ceil(min_samples)
    ):
        # A correction too rare to have been met could be this large.
        unseen = graph.size.sum() / found.samples
        yield replace(found, error=np.maximum(found.error, unseen))


def _estimate_by_percolation(
    graph: WeightedGraph, p: float, extract: Callable[[Array], Array], target: float, seed: int
) -> Iterator[MonteCarloEstimate]:
    """Plain percolation, with isolated vertices, open edges and open 2-paths as controls."""
    n = len(graph.safe)
    m = len(graph.ends)
    own = extract(graph.safe * graph.size)
    degrees = np.bincount(graph.ends.ravel(), minlength=n)
    expected_alone = own @ (1 - p) ** degrees
    expected_pairs = p**2 * (degrees @ (degrees - 1.0))

    def batch(count: int, rng: np.random.Generator) -> Array:
        totals, alone, opened, pairs = cluster_totals(*graph, -1 / np.log1p(-p), count, rng)
        isolated_excess = extract(alone) - expected_alone
        # Subtracting it counts isolated vertices even when they are too rare to be sampled.
        controls = isolated_excess / max(own.max(), 1e-300), opened - m * p
        paths = (pairs - expected_pairs) / degrees.max()
        return np.column_stack([extract(totals) - isolated_excess, *controls, paths])

    return _refine_estimate(batch, n + m, target, seed, controls=3)


def estimate_vertex_health(
    graph: WeightedGraph, p: float, target: float, seed: int
) -> MonteCarloEstimate:
    batch = partial(vertex_health, *graph, -1 / np.log1p(-p))
    return sample_until_precise(batch, len(graph.safe) + len(graph.ends), target, seed)
