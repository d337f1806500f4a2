"""The default method: hierarchical Dawid-Skene, with guards against what misleads it.

1. Drop the spammers, and count each group of copiers once.
2. Run EM to convergence. That is what finds a lone expert, or a class that covers most tasks.
3. If the fit has drifted, as it can on thin data, stop EM early instead.
4. If the workers whom the fit ranks best fail the gold, start again from the gold.
"""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.beliefs import shares, softmax, vote_weights
from pacwire.learning.crowds.copiers import count_groups_once, find_copiers
from pacwire.learning.crowds.dawid_skene import (
    MOST_ITERATIONS,
    POOLED_ITERATIONS,
    DawidSkeneFit,
    dawid_skene,
    fit_concentration,
    fit_one_coin,
    pin_gold,
    vote_shares,
)
from pacwire.learning.crowds.spammers import drop_workers, find_spammers
from pacwire.learning.sample import Indices, Mask, Weights

TOLERANCE = 1e-4  # the mean change in a task's beliefs at which EM has converged
CLASS_PRIOR_TASKS = 15  # how strongly the classes' shares are pulled towards those of the votes
# Skew is how far the commonest answer's share has gone from an even share (0) to all answers (1).
SKEW_RANGE_FOR_DRIFT = (0.05, 0.35)
# Workers are biased if skew × the Dirichlet concentration of their answer shares is below this.
BIAS_LIMIT = 4.5
MOST_WORKERS_COMPARED = 2_000
LEAST_DRIFT = 0.01  # the share of labels on which the two fits must differ for it to matter
# How far the fit's ranking of workers may run against their record on the gold, as z-scores.
SUSPICIOUS_CONFLICT = 1.65
DECISIVE_CONFLICT = 3.1
PRIOR_GOLD_ANSWERS = 2
PRIOR_EDGE_OVER_GUESSING = 0.05


@dataclass(frozen=True, eq=False)
class ScreenedAnswers:
    """`counted` are the answers that a fit may use. `copiers` has the workers of each group."""

    counted: Answers
    spammers: Mask
    copiers: list[Indices]


@dataclass(frozen=True, eq=False)
class MethodFit:
    """A method's beliefs. `led_by_gold` says that the gold overruled the crowd's own ranking."""

    beliefs: Weights
    led_by_gold: bool = False


def decide(answers: Answers, gold: Indices) -> Indices:
    """Each task's label by the default method."""
    return answers.decide(fit_pooled(screen_workers(answers).counted, gold).beliefs, gold)


def screen_workers(answers: Answers, trusted: Mask | None = None) -> ScreenedAnswers:
    """Find the spammers and copiers among the workers who are not `trusted`."""
    is_untrusted = np.ones(answers.workers, bool) if trusted is None else ~trusted
    spammers = find_spammers(answers) & is_untrusted
    without_spammers = drop_workers(answers, spammers)
    groups = [members[is_untrusted[members]] for members in find_copiers(without_spammers)]
    groups = [members for members in groups if len(members) > 1]
    # With two classes, a confusion matrix already gives a spammer no weight.
    kept = without_spammers if answers.classes > 2 else answers
    return ScreenedAnswers(count_groups_once(kept, groups), spammers, groups)


def fit_pooled(answers: Answers, gold: Indices) -> MethodFit:
    """Fit the default model to screened answers."""
    on_gold = answers[gold[answers.task] != NO_LABEL]
    if answers.each.max(initial=0) <= 1 and not len(on_gold):
        return MethodFit(pin_gold(vote_shares(answers), gold))
    fit = _fit_without_drift(answers, gold)
    conflict = _conflict_with_gold(fit.accuracy, on_gold, gold)
    if conflict < SUSPICIOUS_CONFLICT:
        return MethodFit(fit.beliefs)
    weights = _weigh_by_gold(on_gold, gold)[answers.worker]
    refit = dawid_skene(answers, pooled=True, gold=gold, start=softmax(answers.tally(weights)))
    if _conflict_with_gold(refit.accuracy, on_gold, gold) < 0:
        return MethodFit(refit.beliefs, led_by_gold=True)
    if conflict > DECISIVE_CONFLICT:
        # Gold that was picked for being hard can make a fair worker look worse than guessing.
        by_gold = softmax(answers.tally(weights.clip(0)))
        return MethodFit(pin_gold(by_gold, gold), led_by_gold=True)
    return MethodFit(fit.beliefs)


def _fit_without_drift(answers: Answers, gold: Indices) -> DawidSkeneFit:
    """The converged fit, or the early one if the converged fit has drifted.

    When workers favour different answers and tasks have few, the pooled prior can explain their
    biases most cheaply by moving the tasks into one class. Plain Dawid-Skene has no such prior, so
    it settles the matter: the fit that agrees with it on more tasks is kept.
    """
    converged = dawid_skene(
        answers,
        pooled=True,
        gold=gold,
        iterations=MOST_ITERATIONS,
        tolerance=TOLERANCE,
        start=fit_one_coin(answers, gold, balanced=False),
        class_prior=1 + CLASS_PRIOR_TASKS * answers.votes.sum(axis=0) / len(answers),
    )
    if not _workers_are_biased(answers):
        return converged
    early = dawid_skene(answers, pooled=True, gold=gold, tolerance=TOLERANCE)
    if (early.beliefs.argmax(axis=1) != converged.beliefs.argmax(axis=1)).mean() < LEAST_DRIFT:
        return converged
    plain = dawid_skene(
        answers, pooled=False, gold=gold, iterations=2 * POOLED_ITERATIONS, tolerance=TOLERANCE
    )
    plain_labels = plain.beliefs.argmax(axis=1)
    return max(converged, early, key=lambda fit: (fit.beliefs.argmax(axis=1) == plain_labels).sum())


def _workers_are_biased(answers: Answers) -> bool:
    """Whether the workers favour different answers, by more than their skill would explain.

    If one class is common, experts name it more often than the rest without being biased. So the
    more skewed the votes, the larger the differences must be, and past a limit none is enough.
    """
    said = answers.label_counts[:: 1 + answers.workers // MOST_WORKERS_COMPARED].astype(np.float64)
    overall = shares(answers.votes.sum(axis=0, keepdims=True) + 1)
    even = 1 / answers.classes
    skew = (overall.max() - even) / (1 - even)
    least, most = SKEW_RANGE_FOR_DRIFT
    if skew > most:
        return False
    return bool(max(skew, least) * fit_concentration(said, overall, said.sum(axis=1)) < BIAS_LIMIT)


def _conflict_with_gold(accuracy: Weights, on_gold: Answers, gold: Indices) -> float:
    """A z-score that is high if the workers who are rated best miss more of the gold."""
    is_wrong = on_gold.label != gold[on_gold.task]
    rating = accuracy[on_gold.worker]
    if not (len(on_gold) and is_wrong.std() and rating.std() > 1e-9):
        return 0
    return float(np.corrcoef(rating, is_wrong)[0, 1] * np.sqrt(len(on_gold)))


def _weigh_by_gold(on_gold: Answers, gold: Indices) -> Weights:
    """The weight of each worker's vote, from their record on the gold alone."""
    right = np.bincount(on_gold.worker, on_gold.label == gold[on_gold.task], on_gold.workers)
    assumed = 1 / on_gold.classes + PRIOR_EDGE_OVER_GUESSING
    accuracy = (right + PRIOR_GOLD_ANSWERS * assumed) / (on_gold.load + PRIOR_GOLD_ANSWERS)
    return vote_weights(accuracy, on_gold.classes)
