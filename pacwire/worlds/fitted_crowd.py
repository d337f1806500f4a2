"""A simulated crowd that is like a real one: in its rates, its confusions and its shared errors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.files.crowd.label_file import class_key
from pacwire.files.crowd.request import Request
from pacwire.labels.label_set import Recording, read_recording
from pacwire.learning import Classes
from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.finite import Lookup
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.players.crowd import ConfusionModel, PoolCrowd
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.randomness import generator, key
from pacwire.worlds.crowds import digest_of_rates

VOTES = (1, 3, 5)
FAITHFUL = 0.03
MOST_TASKS = 20_000
SIMULATED_ANSWERS = 50_000
DRAWS_OF_A_RATE = 20_000
MOST_DIFFICULTY = 0.95


@dataclass(frozen=True, eq=False)
class FittedCrowd:
    """`rates` has a row for 0s and one for 1s. `votes` has the real and the simulated accuracy."""

    rates: Weights
    difficulty: float
    confusion_model: ConfusionModel
    notes: Sequence[str] = ()
    votes: Mapping[int, tuple[float, float]] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        confusion_model = self.confusion_model
        parts = self.rates.ravel(), confusion_model.confusions.ravel(), confusion_model.shifts
        return digest_of_rates(
            np.concatenate([*parts, [confusion_model.error_correlation, self.difficulty]])
        )


class Marked(NamedTuple):
    """Answers, and each task's true class."""

    answers: Answers
    truth: Indices

    @property
    def wrong(self) -> Mask:
        wrong: Mask = self.answers.label != self.truth[self.answers.task]
        return wrong


def fit_crowd(labels: Any, truth: Any, class_names: Sequence[str], workers: int) -> FittedCrowd:
    recording = read_recording(labels, Request(), truth, None)
    real = _marked(recording)
    rates = _spread_of_rates(real, workers)
    confusion_model = _class_habits(real, rates)
    difficulty = _solve(
        lambda x: _both_wrong(_simulated(real, rates, x, confusion_model)) - _both_wrong(real)
    )

    def excess_herding(error_correlation: float) -> float:
        herd = _simulated(
            real, rates, difficulty, replace(confusion_model, error_correlation=error_correlation)
        )
        return _wrong_alike(herd) - _wrong_alike(real)

    if real.answers.classes > 2:
        confusion_model = replace(confusion_model, error_correlation=_solve(excess_herding))
    simulated = _simulated(real, rates, difficulty, confusion_model)
    votes = {n: (majority_accuracy(real, n), majority_accuracy(simulated, n)) for n in VOTES}
    notes = [*recording.notes, *_how_faithful(recording, votes)]

    if 2 * real.answers.workers < workers:
        notes.append(
            f"Its {real.answers.workers:,} workers stand for {workers:,} of their kind. If you "
            "cannot hire more, set world.workers."
        )

    places = _places_of(recording.file.classes, class_names)
    if places is not None:
        confusion_model = ConfusionModel(
            confusion_model.confusions[places][:, places],
            confusion_model.shifts[places],
            confusion_model.error_correlation,
        )
    else:
        # What carries over to other classes is how far a worker is from guessing.
        guessing = (1 - 1 / len(class_names)) / (1 - 1 / real.answers.classes)
        rates = np.minimum(rates * guessing, 1)
        confusion_model = ConfusionModel.even(len(class_names), confusion_model.error_correlation)
        notes.append("Its classes are not the table's, so its workers' confusions are not copied.")
    return FittedCrowd(np.tile(rates, (2, 1)), difficulty, confusion_model, notes, votes)


def _marked(recording: Recording) -> Marked:
    """With no truth, each task's class is drawn by the chances that aggregating gives it."""
    answers = recording.file.answers
    truth = recording.truth
    if recording.true_labels is None:
        chances = recording.chances().cumsum(axis=1)
        truth = (generator(0, "truth").random((answers.tasks, 1)) > chances[:, :-1]).sum(axis=1)
    usable = np.flatnonzero((truth != NO_LABEL) & (truth < answers.classes))
    if len(usable) > MOST_TASKS:
        usable = generator(0, "tasks").choice(usable, MOST_TASKS, replace=False)
    marked = answers[np.isin(answers.task, usable)]
    if not len(marked) or (recording.true_labels is None and answers.votes.sum(axis=1).max() < 2):
        raise InputError(
            f"{recording.file.name} cannot show how good its workers are: that takes tasks with "
            "several answers, or --like-truth."
        )
    return Marked(marked, truth)


def _spread_of_rates(real: Marked, workers: int) -> Weights:
    """The rate behind a random answer, drawn from its worker's beta-binomial posterior."""
    from scipy.optimize import minimize_scalar
    from scipy.stats import betabinom

    answered = np.bincount(real.answers.worker)
    wrong = np.bincount(real.answers.worker, real.wrong)
    mean = (wrong.sum() + 0.5) / (answered.sum() + 1)

    def surprise(log_weight: float) -> float:
        weight = math.exp(log_weight)
        return -float(betabinom.logpmf(wrong, answered, weight * mean, weight * (1 - mean)).sum())

    weight = math.exp(minimize_scalar(surprise, bounds=(-1, 8)).x)
    rng = generator(0, "rates")
    who = rng.choice(real.answers.worker, DRAWS_OF_A_RATE)
    drawn = rng.beta(wrong[who] + weight * mean, (answered - wrong)[who] + weight * (1 - mean))
    rates: Weights = np.quantile(drawn, (np.arange(workers) + 0.5) / workers)
    return rates.clip(1e-4, 1 - 1e-4)


def _class_habits(real: Marked, rates: Weights) -> ConfusionModel:
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri

    classes = real.answers.classes
    counts = np.zeros((classes, classes))
    np.add.at(counts, (real.truth[real.answers.task], real.answers.label), 1)
    mistakes = (counts + 1 / classes) * (1 - np.eye(classes))
    errors = (counts.sum(axis=1) - counts.diagonal() + rates.mean()) / (counts.sum(axis=1) + 1)
    probits = ndtri(rates)
    shifts = [brentq(lambda s, e: ndtr(probits + s).mean() - e, -20, 20, (e,)) for e in errors]
    return ConfusionModel(mistakes / mistakes.sum(axis=1, keepdims=True), np.array(shifts))


def _simulated(
    real: Marked, rates: Weights, difficulty: float, confusion_model: ConfusionModel
) -> Marked:
    """Copies of the real tasks, each answered as often as it was, by random workers."""
    answers = real.answers
    copies = math.ceil(SIMULATED_ANSWERS / len(answers))
    tasks = (answers.task + answers.tasks * np.arange(copies)[:, None]).ravel()
    truth = np.tile(real.truth, copies)
    # Each answer has a worker of its own, so that none answers a task twice.
    own_rates = generator(0, "workers").choice(rates, len(tasks))
    crowd = PoolCrowd(
        Synthetic(Uniform(0, len(truth)), Lookup(truth)),
        own_rates,
        key(0, "answers"),
        difficulty=difficulty,
        labels=Classes(answers.classes),
        confusion_model=confusion_model,
    )
    everybody = np.arange(len(tasks))
    sizes = len(truth), len(tasks), answers.classes
    return Marked(Answers(tasks, everybody, crowd.answer(everybody, tasks), *sizes), truth)


def _pairs(counts: NDArray[Any]) -> float:
    return float((counts * (counts - 1)).sum())


def _both_wrong(marked: Marked) -> float:
    """The share of pairs of answers to one task in which both are wrong."""
    tasks = marked.answers.task
    return _pairs(np.bincount(tasks, marked.wrong)) / max(_pairs(np.bincount(tasks)), 1)


def _wrong_alike(marked: Marked) -> float:
    """The share of those pairs in which they are the same."""
    alike = _pairs(marked.answers.tally(marked.wrong))
    return alike / max(_pairs(np.bincount(marked.answers.task, marked.wrong)), 1)


def _solve(excess: Callable[[float], float]) -> float:
    """Where a rising function crosses 0, or else the nearer end of the range."""
    from scipy.optimize import brentq

    if excess(0) >= 0:
        return 0.0
    if excess(MOST_DIFFICULTY) <= 0:
        return MOST_DIFFICULTY
    return round(float(brentq(excess, 0, MOST_DIFFICULTY, xtol=1e-3)), 3)


def majority_accuracy(marked: Marked, votes: int) -> float:
    """With this many random answers to each task, or all that it has. Ties are split evenly."""
    answers = marked.answers
    rng = generator(0, "thinning")
    right = []
    for _ in range(math.ceil(SIMULATED_ANSWERS / len(answers))):
        tally = answers[places_in_groups(answers.task, rng.random(len(answers))) < votes].votes
        answered = np.flatnonzero(tally.any(axis=1))
        leads = tally[answered] == tally[answered].max(axis=1, keepdims=True)
        right.append(
            np.mean(leads[np.arange(len(answered)), marked.truth[answered]] / leads.sum(axis=1))
        )
    return float(np.mean(right))


def _how_faithful(recording: Recording, votes: Mapping[int, tuple[float, float]]) -> Iterator[str]:
    real, simulated = (", ".join(f"{pair[side]:.1%}" for pair in votes.values()) for side in (0, 1))
    yield (
        f"A majority of 1, 3 and 5 answers, or all that a task has, is right on {real} in "
        f"{recording.file.name}, and on {simulated} in the crowd fitted to it."
    )
    if max(abs(own - copied) for own, copied in votes.values()) > FAITHFUL:
        yield "The fitted crowd is not faithful: those differ by more than 3 points."
    if recording.true_labels is None:
        yield (
            "With no true labels those are estimates, and the fit may not be faithful within 3 "
            "points: it can be 10 too poor, or miss a mistake that workers share. Give "
            "--like-truth before you act on it."
        )


def _places_of(theirs: Sequence[str], ours: Sequence[str]) -> Indices | None:
    """For each of the table's classes, its number in the label file, if the two have the same."""
    key_of = class_key([*theirs, *ours])
    numbers = {key_of(name): place for place, name in enumerate(theirs)}
    if set(numbers) != set(map(key_of, ours)):
        return None
    return np.array([numbers[key_of(name)] for name in ours])
