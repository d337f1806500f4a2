"""A collaborator: the oracle at which draws are counted, and the player's private state."""

import math
import operator
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.labels import Classes
from pacwire.learning.sample import Hypothesis, Indices, Sample
from pacwire.players.privacy import PrivacyAccount
from pacwire.players.sources import Source
from pacwire.protocol.channel import past_limit
from pacwire.protocol.collaborative.board import Board, Shared, place_on_board
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.privacy.mechanisms import GaussianSum, Released
from pacwire.randomness import generator

T = TypeVar("T")

FIRST_BLOCK = 512
LARGEST_BLOCK = 2**16


class FinalModel(NamedTuple):
    classifier: Hypothesis
    accepted: bool


class Meter:
    """What each of one host's players has drawn, read and released in the present round."""

    def __init__(self) -> None:
        self.restart(0)

    def restart(self, draws_left: int) -> None:
        self.drawn = Counter[int]()
        self.tested = Counter[int]()
        self.reads = defaultdict[int, list[int]](list)
        self.releases = defaultdict[int, list[float]](list)
        self._draws_left = draws_left

    def require_room(self, player: int, count: int) -> None:
        if count > self._draws_left - self.drawn[player]:
            raise past_limit("draws")


class Oracle:
    """Draws real examples, flips their labels, and counts them."""

    def __init__(
        self, source: Source, eta: float, seed: int, player: int, labels: Classes, meter: Meter
    ) -> None:
        self._meter = meter
        self.held = source.held
        self._source = source
        self._eta = eta
        self._labels = labels
        self._seed = seed
        self._player = player
        self._step = self._used = 0

    @property
    def was_used(self) -> bool:
        return self._step > 0

    def draw(self, count: int) -> Sample:
        self._meter.require_room(self._player, count)
        rng = self._next_generator()
        sample = self._noisy(self._source.for_learning(rng, count, self._used), rng)
        self._meter.drawn[self._player] += len(sample)
        self._used += len(sample)
        return sample

    def look_ahead(self, h: Hypothesis, count: int) -> Indices:
        """Where `h` errs on the next test examples. An exam charges them as it reveals them."""
        rng = self._next_generator()
        return np.flatnonzero(self._noisy(self._source.for_testing(rng, count), rng).mistakes_of(h))

    def charge_tests(self, count: int) -> None:
        self._meter.require_room(self._player, count)
        self._meter.drawn[self._player] += count
        self._meter.tested[self._player] += count

    def _next_generator(self) -> np.random.Generator:
        self._step += 1
        return generator(self._seed, "draw", self._player, self._step)

    def _noisy(self, sample: Sample, rng: np.random.Generator) -> Sample:
        if not self._eta:
            return sample
        return Sample(sample.points, self._labels.corrupt(sample.labels, self._eta, rng))


class BlockExam:
    """An exam that works on blocks for speed, but reveals and charges example by example."""

    def __init__(self, oracle: Oracle, h: Hypothesis) -> None:
        self.draws = self.mistakes = 0
        self._oracle = oracle
        self._h = h
        self._prepared = 0
        self._coming_mistakes: Indices = np.empty(0, np.int64)

    def draw(self, count: int, stop_after: int | None = None) -> None:
        last_draw = self.draws + _count(count)
        last_mistake = self.mistakes + _count(count if stop_after is None else stop_after)
        while self.draws < last_draw and self.mistakes < last_mistake:
            if self.draws == self._prepared:
                block = min(max(self._prepared, FIRST_BLOCK), LARGEST_BLOCK)
                self._coming_mistakes = self._prepared + self._oracle.look_ahead(self._h, block)
                self._prepared += block
            stop = min(last_draw, self._prepared)
            seen = int(self._coming_mistakes.searchsorted(stop))
            if seen >= last_mistake - self.mistakes:
                seen = last_mistake - self.mistakes
                stop = int(self._coming_mistakes[seen - 1]) + 1
            self._oracle.charge_tests(stop - self.draws)
            self._coming_mistakes = self._coming_mistakes[seen:]
            self.draws = stop
            self.mistakes = self.mistakes + seen


class Collaborator:
    """Implements `pacwire.protocol.Player`, which documents it."""

    def __init__(
        self,
        player: int,
        oracle: Oracle,
        setting: Setting,
        board: Board,
        meter: Meter,
        seed: int,
        final_models: dict[int, FinalModel],
        account: PrivacyAccount | None = None,
    ) -> None:
        self.id = player
        self.setting = setting
        self.eta = setting.noise[player]
        self.memory: dict[str, Any] = {}
        self._oracle = oracle
        self._board = board
        self._meter = meter
        self._seed = seed
        self._final_models = final_models
        self._account = account
        self._rows: Sample | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(self._seed, "private", self.id)

    def draw(self, count: int) -> Sample:
        if self._account:
            # In a second pass, or a pass over only some rows, one row could change twice as much.
            raise ProtocolError("Under --privacy, read the site's rows with me.own_rows.")
        return self._draw(count)

    def _draw(self, count: int) -> Sample:
        count = int(min(_count(count), self._oracle.held))
        self.setting.require_room(count)
        return self._oracle.draw(count)

    def own_rows(self) -> Sample:
        if self._oracle.held == math.inf:
            raise ProtocolError("own_rows is for a table's players: a distribution has no end.")
        if self._rows is None:
            self._rows = self._draw(int(self._oracle.held))
        return self._rows

    def examine(self, h: Hypothesis) -> BlockExam:
        return BlockExam(self._oracle, as_classifier(h))

    def read(self, handle: Shared[T]) -> T:
        value = self._board.read(handle)
        self._meter.reads[place_on_board(handle)].append(self.id)
        return value

    def release(
        self, mechanism: GaussianSum, vectors: ArrayLike, groups: ArrayLike | None = None
    ) -> Released:
        if self._account is None:
            raise ProtocolError("me.release needs a privacy budget: give --privacy and --schema.")
        if len(np.atleast_1d(vectors)) > self._oracle.held:
            raise ProtocolError("me.release takes at most one vector for each of the site's rows.")
        released = self._account.release(mechanism, vectors, groups)
        self._meter.releases[self.id].append(mechanism.noise)
        return released

    def keep(self, h: Hypothesis, *, accepted: bool = True) -> None:
        self._final_models[self.id] = FinalModel(as_classifier(h), bool(accepted))


def as_classifier(h: Any) -> Hypothesis:
    if not hasattr(h, "predict"):
        hint = " Read the handle first." if isinstance(h, Shared) else ""
        raise ProtocolError(f"{type(h).__name__} is not a classifier: it has no predict.{hint}")
    classifier: Hypothesis = h
    return classifier


def _count(count: int) -> int:
    if (whole := operator.index(count)) < 0:
        raise ValueError(f"cannot draw {whole} examples")
    return whole
