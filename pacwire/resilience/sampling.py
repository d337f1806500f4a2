"""Monte Carlo over the edges alone. Who is infected first is averaged exactly."""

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
from pacwire.resilience.loops import MOST_SWEEPS, Explorer
from pacwire.resilience.percolation import cluster_totals, vertex_health
from pacwire.resilience.trees import Weighted

FEWEST_SAMPLES = 32
STEPS_PER_BATCH = 200_000
FEWEST_BATCHES = 8
TRIAL_EXPLORATIONS = 1000
FEWEST_STARTS = (
    1 / 4
)  # for each vertex. A dense part is then followed to its end ten times or more.
STEPS_PER_EDGE_TRIED = 3  # an exploration jumps about in memory
MOST_STEPS = 2e11  # vertices and edges visited: about twenty minutes on one core

Batch = Callable[[int, np.random.Generator], Array]


@dataclass(frozen=True)
class Estimate:
    mean: Array
    error: Array
    samples: int
    steps: int  # for each sample

    def steps_for(self, target: float) -> float:
        with np.errstate(over="ignore"):
            return float(self.samples * self.steps * (self.error.max() / target) ** 2)


def until_precise(
    batch: Batch, steps: int, target: float, seed: int, controls: int = 0
) -> Estimate:
    """Average the columns of `batch(count, rng)` until every standard error is within `target`."""
    return _last(_ever_closer(batch, steps, target, seed, controls), target)


def _last(estimates: Iterable[Estimate], target: float) -> Estimate:
    for found in estimates:
        if (needed := found.steps_for(target)) > MOST_STEPS and found.error.max() > target:
            within = found.error.max() * np.sqrt(found.samples * found.steps / MOST_STEPS)
            raise InputError(
                f"That standard error needs about {needed / found.steps:.1e} samples, past the "
                f"limit of {MOST_STEPS / found.steps:.1e} for this graph. Allow one at least "
                f"{1.5 * within / target:.2g} times as large."
            )
    return found


def _ever_closer(
    batch: Batch,
    steps: int,
    target: float,
    seed: int,
    controls: int = 0,
    fewest: int = FEWEST_SAMPLES,
) -> Iterator[Estimate]:
    """Estimates from more and more samples, of which the last is within `target`.

    The last `controls` columns have mean zero, and the others are regressed on them. Each batch
    has its own generator, so the number of threads changes nothing.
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
    wanted = max(FEWEST_BATCHES, -(-fewest // each))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while True:
            for more_products, more_squares in pool.map(moments, range(done, wanted)):
                products = products + more_products
                squares = squares + more_squares
            done = wanted
            found = Estimate(*_regress(origin, products, squares, done * each), done * each, steps)
            yield found
            if found.error.max() <= target:
                return
            needed = found.steps_for(target) / (each * steps)
            wanted = int(min(1.05 * needed, 4 * done, done + 1000)) + 1


def _regress(origin: Array, products: Array, squares: Array, n: int) -> tuple[Array, Array]:
    own = len(origin) - len(products) + 1
    mean = products[0] / n
    covariance = products[1:] / n - np.outer(mean[own:], mean)
    inverse = np.linalg.pinv(covariance[:, own:], hermitian=True, rtol=1e-10)
    slopes = inverse @ covariance
    offset = (origin + mean)[own:]
    unexplained = np.maximum(squares / n - mean**2 - (slopes * covariance).sum(axis=0), 0)
    error = np.sqrt(unexplained * (1 + offset @ inverse @ offset) / (n - len(products)))
    return (origin + mean - offset @ slopes)[:own], error[:own]


def healthy(
    graph: Weighted, p: float, part: Callable[[Array], Array], target: float, seed: int
) -> Estimate:
    """`part` of the healthy count, by whichever of two unbiased ways takes fewer steps."""
    percolations = _by_percolation(graph, p, part, target, seed)
    rough = next(percolations)
    budget = min(rough.steps_for(target), MOST_STEPS)
    if np.isrealobj(graph.safe) and budget > 2 * MOST_SWEEPS * rough.steps:
        for found in _by_loops(graph, p, target, seed, budget):
            disagrees = abs(found.mean - rough.mean) > 5 * np.hypot(found.error, rough.error)
            if disagrees or found.steps_for(target) > budget:
                break
            if found.error.max() <= target:
                return found
    return _last(chain([rough], percolations), target)


def _by_loops(
    graph: Weighted, p: float, target: float, seed: int, budget: float
) -> Iterator[Estimate]:
    explorer = Explorer(graph, p, target / graph.size.sum())
    steps = STEPS_PER_EDGE_TRIED * explorer.steps(TRIAL_EXPLORATIONS, generator(seed, "steps"))
    fewest = max(FEWEST_STARTS * len(graph.safe), graph.size.sum() / target, TRIAL_EXPLORATIONS)
    if fewest * steps > budget:
        return
    for found in _ever_closer(explorer.batch, steps, target, seed, fewest=math.ceil(fewest)):
        # A correction too rare to have been met could be this large.
        unseen = graph.size.sum() / found.samples
        yield replace(found, error=np.maximum(found.error, unseen))


def _by_percolation(
    graph: Weighted, p: float, part: Callable[[Array], Array], target: float, seed: int
) -> Iterator[Estimate]:
    """The controls are lone vertices, open edges and open 2-paths."""
    n = len(graph.safe)
    m = len(graph.ends)
    own = part(graph.safe * graph.size)
    degrees = np.bincount(graph.ends.ravel(), minlength=n)
    expected_alone = own @ (1 - p) ** degrees
    expected_pairs = p**2 * (degrees @ (degrees - 1.0))

    def batch(count: int, rng: np.random.Generator) -> Array:
        totals, alone, opened, pairs = cluster_totals(*graph, -1 / np.log1p(-p), count, rng)
        surprise = part(alone) - expected_alone
        # Subtracting it counts lone vertices even when they are too rare for a sample to hold one.
        controls = surprise / max(own.max(), 1e-300), opened - m * p
        paths = (pairs - expected_pairs) / degrees.max()
        return np.column_stack([part(totals) - surprise, *controls, paths])

    return _ever_closer(batch, n + m, target, seed, controls=3)


def health_of_each(graph: Weighted, p: float, target: float, seed: int) -> Estimate:
    batch = partial(vertex_health, *graph, -1 / np.log1p(-p))
    return until_precise(batch, len(graph.safe) + len(graph.ends), target, seed)
