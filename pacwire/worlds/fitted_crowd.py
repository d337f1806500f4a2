"""A simulated crowd that is like a real one: in its rates, its confusions and its shared errors."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.files.crowd.classes import match_classes
from pacwire.files.crowd.options import LabelOptions
from pacwire.labels.inference import infer_labels
from pacwire.labels.label_set import LabelSet, read_label_set
from pacwire.labels.wording import describe_independence
from pacwire.learning import Classes
from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.crowds.calibration import MOST_CONFIDENCE
from pacwire.learning.crowds.independence import SIGNIFICANT_Z, Independence
from pacwire.learning.finite import Lookup
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.players.crowd import ConfusionModel, PoolCrowd
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.randomness import generator, key
from pacwire.worlds.crowds import digest_of_rates

VOTES = (1, 3, 5)
LARGEST_FAITHFUL_GAP = 0.03
MOST_TASKS = 20_000
SIMULATED_ANSWERS = 50_000
RATES_DRAWN = 20_000
MOST_DIFFICULTY = 0.95


@dataclass(frozen=True, eq=False)
class FittedCrowd:
    """The parameters of a simulated crowd.

    `rates` has the workers' error rates, in one row for true 0s and one for true 1s. `difficulty`
    is the correlation between their errors on a task. `votes` maps a number of answers to the
    accuracy of their majority, in the real crowd and in this one. `has_shared_errors` is False if
    the real crowd's errors show no significant correlation.
    """

    rates: Weights
    difficulty: float
    confusion_model: ConfusionModel
    notes: Sequence[str] = ()
    votes: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    has_shared_errors: bool = True

    @property
    def errs_together(self) -> bool:
        """Whether the workers really share mistakes. A fitted `difficulty` may be mere noise."""
        return self.has_shared_errors and self.difficulty > 0

    @property
    def digest(self) -> str:
        confusion_model = self.confusion_model
        parts = self.rates.ravel(), confusion_model.confusions.ravel(), confusion_model.shifts
        return digest_of_rates(
            np.concatenate([*parts, [confusion_model.error_correlation, self.difficulty]])
        )


class ScoredAnswers(NamedTuple):
    """Answers, and each task's true class."""

    answers: Answers
    truth: Indices

    @property
    def wrong(self) -> Mask:
        wrong: Mask = self.answers.label != self.truth[self.answers.task]
        return wrong


def fit_crowd(labels: Any, truth: Any, class_names: Sequence[str], workers: int) -> FittedCrowd:
    """Fit a crowd of `workers` to a file of labels, for a table with these classes.

    Each parameter is matched in turn: the workers' error rates, the confusions between classes, how
    often two workers are wrong together, and how often they then give the same answer.
    """
    label_set = read_label_set(labels, LabelOptions(), truth, None)
    if label_set.true_labels is None:
        drawn, independence = _draw_truth(label_set)
        real = _score_answers(label_set, drawn)
        has_shared_errors = independence.is_rejected
    else:
        real = _score_answers(label_set, label_set.truth)
        has_shared_errors = _shared_errors_z(real) > SIGNIFICANT_Z
    rates = _fit_rates(real, workers)
    confusion_model = _fit_confusions(real, rates)

    def excess_both_wrong(difficulty: float) -> float:
        return _both_wrong(_simulate(real, rates, difficulty, confusion_model)) - _both_wrong(real)

    difficulty = _solve(excess_both_wrong)

    def excess_wrong_alike(error_correlation: float) -> float:
        candidate = replace(confusion_model, error_correlation=error_correlation)
        return _wrong_alike(_simulate(real, rates, difficulty, candidate)) - _wrong_alike(real)

    if real.answers.classes > 2:
        confusion_model = replace(confusion_model, error_correlation=_solve(excess_wrong_alike))
    simulated = _simulate(real, rates, difficulty, confusion_model)
    votes = {n: (majority_accuracy(real, n), majority_accuracy(simulated, n)) for n in VOTES}

    notes = [*label_set.notes, *_describe_fit(label_set, votes)]
    if label_set.true_labels is None:
        notes.append(_describe_missing_truth(independence))
    if 2 * real.answers.workers < workers:
        notes.append(
            f"The simulation has {workers:,} workers like the file's {real.answers.workers:,}. If "
            "you cannot hire that many, set world.workers."
        )

    places = _match_table_classes(label_set.file.classes, class_names)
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
        notes.append("The file's classes are not the table's, so its confusions are not copied.")
    rates = np.tile(rates, (2, 1))
    return FittedCrowd(rates, difficulty, confusion_model, notes, votes, has_shared_errors)


def _draw_truth(label_set: LabelSet) -> tuple[Indices, Independence]:
    """Draw each task's class from its posterior. Taking the likeliest would flatter the workers."""
    inferred = infer_labels(label_set.file.answers, label_set.gold)
    if inferred.agreement.alpha is None or inferred.agreement.is_chance:
        raise InputError(
            f"{label_set.file.name} cannot show how good its workers are: that takes tasks with "
            "several answers that agree more than chance, or --like-truth."
        )
    independence = inferred.model.independence
    # The usual cap on confidence would plant shared mistakes in an independent crowd.
    most = float(np.interp(independence.weight, [0, 1], [MOST_CONFIDENCE, 1]))
    cumulative = inferred.probabilities(most).cumsum(axis=1)[:, :-1]
    draws = generator(0, "truth").random((len(cumulative), 1))
    return (draws > cumulative).sum(axis=1), independence


def _score_answers(label_set: LabelSet, truth: Indices) -> ScoredAnswers:
    """The answers to the tasks whose class is known, or to a sample of them."""
    answers = label_set.file.answers
    usable = np.flatnonzero((truth != NO_LABEL) & (truth < answers.classes))
    if len(usable) > MOST_TASKS:
        usable = generator(0, "tasks").choice(usable, MOST_TASKS, replace=False)
    scored = answers[np.isin(answers.task, usable)]
    if not len(scored):
        raise InputError(
            f"No task that --like-truth labels has an answer in {label_set.file.name}."
        )
    return ScoredAnswers(scored, truth)


def _shared_errors_z(real: ScoredAnswers) -> float:
    """A z-score for two workers being wrong on one task more often than their own rates imply."""
    answers = real.answers
    cell = answers.worker * answers.classes + real.truth[answers.task]
    rate = np.bincount(cell, real.wrong) / np.bincount(cell).clip(1)
    residuals = real.wrong - rate[cell]
    products = np.bincount(answers.task, residuals) ** 2 - np.bincount(answers.task, residuals**2)
    return float(products.sum() / max(np.linalg.norm(products), 1e-9))


def _fit_rates(real: ScoredAnswers, workers: int) -> Weights:
    """Quantiles of the error rate of a random answer's worker, under a beta-binomial model."""
    from scipy.optimize import minimize_scalar
    from scipy.stats import betabinom

    answered = np.bincount(real.answers.worker)
    wrong = np.bincount(real.answers.worker, real.wrong)
    mean = (wrong.sum() + 0.5) / (answered.sum() + 1)

    def loss(log_weight: float) -> float:
        weight = math.exp(log_weight)
        return -float(betabinom.logpmf(wrong, answered, weight * mean, weight * (1 - mean)).sum())

    weight = math.exp(minimize_scalar(loss, bounds=(-1, 8)).x)
    rng = generator(0, "rates")
    who = rng.choice(real.answers.worker, RATES_DRAWN)
    drawn = rng.beta(wrong[who] + weight * mean, (answered - wrong)[who] + weight * (1 - mean))
    rates: Weights = np.quantile(drawn, (np.arange(workers) + 0.5) / workers)
    return rates.clip(1e-4, 1 - 1e-4)


def _fit_confusions(real: ScoredAnswers, rates: Weights) -> ConfusionModel:
    """How much harder each class is than the others, and what it is mistaken for."""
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


def _simulate(
    real: ScoredAnswers, rates: Weights, difficulty: float, confusion_model: ConfusionModel
) -> ScoredAnswers:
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
    return ScoredAnswers(Answers(tasks, everybody, crowd.answer(everybody, tasks), *sizes), truth)


def _count_pairs(counts: NDArray[Any]) -> float:
    return float((counts * (counts - 1)).sum())


def _both_wrong(scored: ScoredAnswers) -> float:
    """The share of pairs of answers to one task in which both are wrong."""
    tasks = scored.answers.task
    return _count_pairs(np.bincount(tasks, scored.wrong)) / max(_count_pairs(np.bincount(tasks)), 1)


def _wrong_alike(scored: ScoredAnswers) -> float:
    """Among pairs of wrong answers to one task, the share that name the same class."""
    alike = _count_pairs(scored.answers.tally(scored.wrong))
    return alike / max(_count_pairs(np.bincount(scored.answers.task, scored.wrong)), 1)


def _solve(excess: Callable[[float], float]) -> float:
    """Where a rising function crosses 0, or else the nearer end of the range."""
    from scipy.optimize import brentq

    if excess(0) >= 0:
        return 0.0
    if excess(MOST_DIFFICULTY) <= 0:
        return MOST_DIFFICULTY
    return round(float(brentq(excess, 0, MOST_DIFFICULTY, xtol=1e-3)), 3)


def majority_accuracy(scored: ScoredAnswers, votes: int) -> float:
    """The accuracy of a majority of `votes` random answers, or of all that a task has."""
    answers = scored.answers
    rng = generator(0, "thinning")
    right = []
    for _ in range(math.ceil(SIMULATED_ANSWERS / len(answers))):
        tally = answers[places_in_groups(answers.task, rng.random(len(answers))) < votes].votes
        answered = np.flatnonzero(tally.any(axis=1))
        leads = tally[answered] == tally[answered].max(axis=1, keepdims=True)
        right.append(
            np.mean(leads[np.arange(len(answered)), scored.truth[answered]] / leads.sum(axis=1))
        )
    return float(np.mean(right))


def _describe_fit(label_set: LabelSet, votes: Mapping[int, tuple[float, float]]) -> Iterator[str]:
    real, simulated = (", ".join(f"{pair[side]:.1%}" for pair in votes.values()) for side in (0, 1))
    yield (
        f"A majority of 1, 3 and 5 answers, or all that a task has, is right on {real} in "
        f"{label_set.file.name}, and on {simulated} in the crowd fitted to it."
    )
    if max(abs(own - copied) for own, copied in votes.values()) > LARGEST_FAITHFUL_GAP:
        yield "The fitted crowd is not faithful: those differ by more than 3 percentage points."


def _describe_missing_truth(independence: Independence) -> str:
    return (
        "With no true labels those figures are estimates, and the fit may not be faithful. "
        f"{describe_independence(independence)} Give --like-truth to measure the crowd directly."
    )


def _match_table_classes(theirs: Sequence[str], ours: Sequence[str]) -> Indices | None:
    """For each of the table's classes, its number in the label file, if the two have the same."""
    matched = match_classes(ours, theirs)
    if len(ours) != len(theirs) or set(matched.values()) != set(theirs):
        return None
    return np.array([theirs.index(matched[name]) for name in ours])
