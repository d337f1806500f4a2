"""Simulated crowds that label points by a threshold or a halfspace."""

import hashlib
import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import GroundTruth
from pacwire.errors import InputError
from pacwire.learning import Grid, Hypothesis, HypothesisClass, Thresholds
from pacwire.learning.gaussian import GaussianHalfspaces, Halfspace
from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Weights
from pacwire.players.crowd import Crowd, Gang
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import CrowdSetting
from pacwire.protocol.crowds.options import TopWorkers
from pacwire.protocol.options import Count, PositiveCount, options_of
from pacwire.randomness import generator, key
from pacwire.worlds.rates import Rates, rates_of
from pacwire.worlds.synthetic import GridBits
from pacwire.worlds.world import Rate, RunParameters, World, WorldConfig, require_memory

BYTES_PER_WORKER = 100
Share = Annotated[float, Field(ge=0, le=1)]
Availability = Annotated[float, Field(ge=1e-6, le=1)]
ChooseLies = Callable[[Any, np.random.Generator], Hypothesis]


class Workers(WorldConfig):
    """The settings of every simulated crowd. A list of availabilities is assigned at random.

    In the methods, `rates` has a column for each honest worker: its noise rates on 0s and on 1s.
    """

    family: ClassVar[str] = "crowd"
    workers: PositiveCount = 1000
    availability: Availability | Annotated[list[Availability], Field(min_length=1)] = 1.0
    difficulty: Annotated[float, Field(ge=0, lt=1)] = 0.0

    def _require_room(self, parameters: RunParameters, **counts: int) -> None:
        for name, count in (counts | {"options.top": _top(parameters)}).items():
            if count > self.workers:
                raise InputError(f"{name} is {count:,}, but world.workers is {self.workers:,}.")
        needed = self.workers * BYTES_PER_WORKER
        require_memory(parameters["limits"], needed, f"{self.workers:,} workers")

    def _summaries(self, parameters: RunParameters, rates: Weights) -> dict[str, Any]:
        """Return the fields of a `CrowdSetting`: what the center is told about the workers."""
        best = rates[:, rates.max(axis=0).argsort(kind="stable")[: _top(parameters)]]
        by_class = (float(best[0].mean()), float(best[1].mean()))
        return {
            "workers": self.workers,
            "alpha": rates.shape[1] / self.workers,
            "mean_noise": float(rates.mean(axis=1).max()),
            "best_noise": float(best.max(axis=0).mean()),
            "best_by_class": by_class if _is_asymmetric(rates) else None,
            "intermittent": bool(np.min(self.availability) < 1),
        }

    def _seated(self, rates: Weights, lies: Hypothesis | None, seed: int) -> dict[str, Any]:
        """Return the fields of a `Crowd`, with the workers in a random order."""
        n = self.workers
        honest = rates.shape[1]
        order = generator(seed, "rates").permutation(n)
        own = np.pad(rates, [(0, 0), (0, n - honest)])[:, order]
        presence = generator(seed, "presence").permutation(rates_of(self.availability, n))
        return {
            "rates": own[0],
            "key": key(seed, "answers"),
            "rates_on_positives": own[1] if _is_asymmetric(rates) else None,
            "gang": Gang(order >= honest, lies) if lies else None,
            "difficulty": self.difficulty,
            "availability": presence if presence.min() < 1 else None,
        }

    def _describe_ground_truth(self, rates: Weights) -> GroundTruth:
        return GroundTruth(adversaries=self.workers - rates.shape[1], rates=rates.mean(axis=0))


def _top(parameters: RunParameters) -> int:
    return options_of(TopWorkers, parameters["options"]).top


def _is_asymmetric(rates: Weights) -> bool:
    return bool((rates[0] != rates[1]).any())


def digest_of_rates(rates: Weights) -> str:
    return hashlib.sha256(rates.round(9).tobytes()).hexdigest()


class Experts(Workers):
    """A few experts hidden among noisy workers. Rates on 1s are those on 0s, unless given."""

    experts: Count = 20
    expert_noise: Rate = 0.02
    noise: Rates = 0.4
    expert_noise_on_positives: Rate | None = None
    noise_on_positives: Rates | None = None

    def _rates(self, parameters: RunParameters, gang: int = 0) -> Weights:
        self._require_room(parameters, **{"world.experts": self.experts + gang})
        rates = np.empty((2, self.workers - gang))
        others = self.workers - gang - self.experts
        rates[:, : self.experts] = self.expert_noise
        rates[:, self.experts :] = rates_of(self.noise, others)
        if self.expert_noise_on_positives is not None:
            rates[1, : self.experts] = self.expert_noise_on_positives
        if self.noise_on_positives is not None:
            rates[1, self.experts :] = rates_of(self.noise_on_positives, others)
        return rates


class GridCrowd(Workers):
    """A crowd that labels uniform points on a grid of 2^`bits`, by a random target."""

    bits: GridBits = 32

    def _hypotheses(self) -> HypothesisClass:
        raise NotImplementedError

    def _target(self, rng: np.random.Generator) -> Hypothesis:
        raise NotImplementedError

    def _world(
        self, parameters: RunParameters, rates: Weights, lies: ChooseLies | None = None
    ) -> World:
        size = 2**self.bits
        known = self._summaries(parameters, rates)
        setting = CrowdSetting(
            **parameters, **known, space=Grid(size), hypotheses=self._hypotheses()
        )

        def populate(seed: int) -> Crowd:
            target = self._target(generator(seed, "target"))
            lying = lies(target, generator(seed, "gang")) if lies else None
            return Crowd(Synthetic(Uniform(0, size), target), **self._seated(rates, lying, seed))

        note = (
            "world.difficulty makes workers' mistakes correlated, so no guarantee on votes holds."
        )
        return World(
            setting,
            populate,
            notes=[note] if self.difficulty else [],
            digest=digest_of_rates(rates),
            ground_truth=self._describe_ground_truth(rates),
        )


class ThresholdCrowd(GridCrowd):
    """The target is a threshold on a line, at a random place unless `threshold` is given."""

    threshold: Share | None = None

    def _hypotheses(self) -> HypothesisClass:
        return Thresholds(2**self.bits)

    def _target(self, rng: np.random.Generator) -> Hypothesis:
        size = 2**self.bits
        cut = int(rng.integers(size)) if self.threshold is None else round(self.threshold * size)
        return StepFunction(np.array([cut]))


class ExpertsWorld(Experts, ThresholdCrowd):
    kind: Literal["experts"]

    def build(self, parameters: RunParameters) -> World:
        return self._world(parameters, self._rates(parameters))


class HalfspacesWorld(Experts, GridCrowd):
    """Gaussian points in several `dimensions`, labelled by a random halfspace."""

    kind: Literal["halfspaces"]
    dimensions: Annotated[PositiveCount, Field(ge=2, le=100)] = 5

    def build(self, parameters: RunParameters) -> World:
        return self._world(parameters, self._rates(parameters))

    def _hypotheses(self) -> HypothesisClass:
        return GaussianHalfspaces(self.dimensions)

    def _target(self, rng: np.random.Generator) -> Hypothesis:
        return Halfspace(rng.normal(size=self.dimensions))


class AdversariesWorld(ThresholdCrowd):
    """A share `alpha` of honest workers, perfect unless `noise` is set, and a gang.

    The gang is always wrong, follows a random decoy threshold, or lies inside `region`.
    """

    kind: Literal["adversaries"]
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.7
    noise: Rates = 0.0
    gang: Literal["always-wrong", "decoy", "region"] = "always-wrong"
    region: Annotated[list[Share], Field(min_length=2, max_length=2)] = Field([0.25, 0.75])

    def build(self, parameters: RunParameters) -> World:
        self._require_room(parameters)
        honest = max(1, math.ceil(round(self.alpha * self.workers, 6)))
        return self._world(parameters, np.tile(rates_of(self.noise, honest), (2, 1)), self._lies)

    def _lies(self, target: StepFunction, rng: np.random.Generator) -> StepFunction:
        """Return a classifier that predicts 1 where the gang lies."""
        size = 2**self.bits
        if self.gang == "region":
            return StepFunction(np.sort([round(end * size) for end in self.region]))
        if self.gang == "decoy":
            return StepFunction(np.sort([target.cuts[0], rng.integers(size)]))
        return StepFunction(np.array([0]))
