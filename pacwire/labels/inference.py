"""Deciding each task's label by the chosen method, and how likely that label is to be right."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import bdtr, bdtrc

from pacwire.errors import InputError, count_of
from pacwire.labels.agreement import Agreement, measure_agreement
from pacwire.labels.review import FEWEST_REVIEWS, Review
from pacwire.labels.trusted import TrustedAnswers
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds import ebcc
from pacwire.learning.crowds.beliefs import softmax
from pacwire.learning.crowds.calibration import MOST_CONFIDENCE, PlattScaler, class_probabilities
from pacwire.learning.crowds.confidence import TemperedPosterior
from pacwire.learning.crowds.dawid_skene import dawid_skene, pin_gold, vote_shares
from pacwire.learning.crowds.pooled import MethodFit, ScreenedAnswers, fit_pooled, screen_workers
from pacwire.learning.crowds.stated_confidence import stated_evidence
from pacwire.learning.crowds.task_prior import fit_with_prior
from pacwire.learning.sample import Indices, Mask, Weights

SWITCH_Z = 1.5  # by which EBCC must beat the pooled model on the gold where they differ
MOST_CELLS_FOR_SECOND_OPINION = 500_000  # answers × classes, unless EBCC is asked for
HAND_PICKED_P = 0.01  # gold that holds so many disputed tasks was not drawn at random
FAILED_GOLD_P = 0.001

PriorFromLabels = Callable[[Indices], Weights]


@dataclass(frozen=True, eq=False)
class LabelPosterior:
    """Each task's label, with all that is needed to say how sure it is.

    `gold` includes the answers of `trusted` workers. `model` scores the labels, and `pooled_model`
    the workers. `other_labels` are those of the second opinion, if one was fitted. `scaler` was
    calibrated on `calibrated_on` gold tasks or, with none, on the `reviewed` tasks that both a
    trusted worker and another answered.
    """

    method: str
    labels: Indices
    gold: Indices
    trusted: Mask
    scaler: PlattScaler
    model: TemperedPosterior
    pooled_model: TemperedPosterior
    screened: ScreenedAnswers
    agreement: Agreement
    other_labels: Indices | None
    calibrated_on: int
    reviewed: int = 0
    notes: list[str] = field(default_factory=list)

    @cached_property
    def log_odds(self) -> Weights:
        """The model's log-odds of each label, before scaling."""
        return self.model.log_odds(self.labels)

    def probability_right(self) -> Weights:
        """The probability that each label is right: 1 for gold, and 0 for a task with no label."""
        probability = self.scaler.probability(self.log_odds)
        if self.agreement.is_chance and not self.calibrated_on:
            # The fit can only have found patterns in noise, so claim no more than the votes show.
            answers = self.model.answers
            votes = answers.votes[np.arange(answers.tasks), self.labels]
            prior_votes = answers.classes * answers.votes.sum(axis=0)[self.labels] / len(answers)
            vote_share = (votes + prior_votes) / (answers.each + answers.classes)
            probability = np.minimum(probability, vote_share)
        return np.where(self.gold != NO_LABEL, 1, probability * (self.labels != NO_LABEL))

    def confidence(self, most: float = MOST_CONFIDENCE) -> Weights:
        """`probability_right`, kept between a guess and `most` where the label was inferred."""
        probability = self.probability_right()
        is_inferred = (self.gold == NO_LABEL) & (self.labels != NO_LABEL)
        guessing = 1 / self.model.answers.classes
        return np.where(is_inferred, probability.clip(guessing, most), probability)

    def probabilities(self, most: float = MOST_CONFIDENCE) -> Weights:
        """Each task's probability of each class. A task with no label has its prior."""
        scores = self.model.scores
        result = class_probabilities(
            self.scaler.line[1] * scores, self.labels, self.confidence(most)
        )
        unlabelled = self.labels == NO_LABEL
        if unlabelled.any():
            result[unlabelled] = softmax(scores[unlabelled])
        return result


class _FitCache:
    """Fits each method at most once for each set of gold."""

    def __init__(
        self,
        answers: Answers,
        trusted: Mask,
        prior_from: PriorFromLabels | None,
        stated: Weights | None,
    ) -> None:
        self.answers = answers
        self._stated = 0.0 if stated is None else stated_evidence(answers, stated)
        self.screened = screen_workers(answers, trusted)
        self._prior_from = prior_from
        self._fits: dict[tuple[str, bytes], MethodFit] = {}

    def fit(self, method: str, gold: Indices) -> MethodFit:
        if (key := (method, gold.tobytes())) not in self._fits:
            self._fits[key] = self._fit(method, gold)
        return self._fits[key]

    def labels(self, method: str, gold: Indices) -> Indices:
        return self.answers.decide(self.fit(method, gold).beliefs, gold)

    def beliefs_and_model(self, method: str, gold: Indices) -> tuple[Weights, TemperedPosterior]:
        """The beliefs that decide the labels, and the model that says how sure they are."""
        counted = self.screened.counted
        if self._prior_from is not None:
            prior = self._prior_from(self.labels(method, gold))
            beliefs = fit_with_prior(counted, prior, gold)
            return beliefs, TemperedPosterior(counted, beliefs, prior, self._stated)
        # The plain methods misjudge the workers, so the pooled model scores their labels.
        scoring = self.fit("ebcc" if method == "ebcc" else "pooled", gold)
        model = TemperedPosterior(counted, scoring.beliefs, stated=self._stated)
        return self.fit(method, gold).beliefs, model

    def _fit(self, method: str, gold: Indices) -> MethodFit:
        if method == "pooled":
            return fit_pooled(self.screened.counted, gold)
        if method == "majority":
            return MethodFit(pin_gold(vote_shares(self.answers), gold))
        if method == "dawid-skene":
            return MethodFit(dawid_skene(self.answers, pooled=False, gold=gold).beliefs)
        if (cells := ebcc.count_cells(self.answers)) > ebcc.MOST_CELLS:
            raise InputError(
                f"ebcc would hold {cells:,} numbers in memory for these labels, and its limit is "
                f"{ebcc.MOST_CELLS:,}. Use --method pooled."
            )
        return MethodFit(ebcc.fit_ebcc(self.screened.counted, gold))


def infer_labels(
    answers: Answers,
    gold: Indices,
    *,
    is_random_gold: Mask | None = None,
    trusted: Mask | None = None,
    method: str = "pooled",
    prior_from: PriorFromLabels | None = None,
    stated: Weights | None = None,
) -> LabelPosterior:
    """Decide the labels, and calibrate their confidence.

    `is_random_gold` marks the gold that is a fair sample of the tasks, and `trusted` the workers
    who are never overruled. `prior_from(labels)` gives each task a prior from its features.
    `stated` is the confidence that each answer states.
    """
    if trusted is None:
        trusted = np.zeros(answers.workers, bool)
    if is_random_gold is None:
        is_random_gold = np.zeros(answers.tasks, bool)
    trusted_answers = TrustedAnswers(answers, trusted)
    notes = trusted_answers.describe(gold)
    # A fit is scored on the random gold only if it never saw that gold.
    given_gold = gold
    other_gold = trusted_answers.add_to_gold(np.where(is_random_gold, NO_LABEL, gold))
    gold = trusted_answers.add_to_gold(gold)
    held_out = is_random_gold & (answers.each > 0) & (other_gold == NO_LABEL)
    fits = _FitCache(answers, trusted, prior_from, stated)

    other_labels = None
    if method == "ebcc" or (method == "pooled" and held_out.any() and _is_ebcc_quick(answers)):
        method, held_out, comparison = _compare_with_ebcc(fits, method, gold, other_gold, held_out)
        notes += comparison
        other_labels = fits.labels("pooled" if method == "ebcc" else "ebcc", gold)

    beliefs, model = fits.beliefs_and_model(method, gold)
    scaler = PlattScaler.without_gold(model.independence.weight)
    is_untrusted = ~trusted[answers.worker]
    has_other_answer = np.bincount(answers.task[is_untrusted], minlength=answers.tasks) > 0
    reviews = 0
    if method == "pooled" and fits.fit(method, gold).led_by_gold:
        notes.append("The best-ranked workers fail the gold, so the gold was trusted over them.")
        held_out = np.zeros_like(held_out)  # a fit without the gold would be another model
    elif held_out.any():
        scaler, warnings = _calibrate(fits, method, gold, other_gold, held_out)
        notes += warnings
    elif (reviewed := (gold != given_gold) & has_other_answer).sum() >= FEWEST_REVIEWS:
        others_stated = None if stated is None else stated[is_untrusted]
        others = _FitCache(answers[is_untrusted], trusted, prior_from, others_stated)
        others_beliefs, others_model = others.beliefs_and_model(method, given_gold)
        by_others = others.answers.decide(others_beliefs, given_gold)
        review = Review(others_model, by_others, gold, reviewed)
        notes += review.warn_of_overruling()
        if review.is_fair_sample:
            model, scaler, reviews = others_model, review.calibrate(), int(reviewed.sum())

    beliefs = trusted_answers.restrict(beliefs)
    labels = answers.decide(beliefs, gold)
    pooled_model = model
    if method == "ebcc" or prior_from is not None or reviews:
        pooled_model = TemperedPosterior(fits.screened.counted, fits.fit("pooled", gold).beliefs)
    return LabelPosterior(
        method=method,
        labels=labels,
        gold=gold,
        trusted=trusted,
        scaler=scaler,
        model=model,
        pooled_model=pooled_model,
        screened=fits.screened,
        agreement=measure_agreement(answers),
        other_labels=other_labels,
        calibrated_on=int(held_out.sum()),
        reviewed=reviews,
        notes=notes + _describe_ties(beliefs, labels),
    )


def _is_ebcc_quick(answers: Answers) -> bool:
    is_small = len(answers) * answers.classes <= MOST_CELLS_FOR_SECOND_OPINION
    return is_small and ebcc.count_cells(answers) <= ebcc.MOST_CELLS / 10


def _compare_with_ebcc(
    fits: _FitCache, method: str, gold: Indices, other_gold: Indices, held_out: Mask
) -> tuple[str, Mask, list[str]]:
    """Return the method to go on with, the gold that still looks random, and any note."""
    if not held_out.any():
        return method, held_out, []
    by_pooled = fits.labels("pooled", other_gold)
    by_ebcc = fits.labels("ebcc", other_gold)
    disputed = held_out & (by_pooled != by_ebcc)
    if bdtrc(disputed.sum() - 1, held_out.sum(), np.mean(by_pooled != by_ebcc)) < HAND_PICKED_P:
        # They were picked from check.csv. If most were, the rest are no random sample either.
        held_out = held_out & ~disputed & (2 * disputed.sum() <= held_out.sum())
    wins = int((by_ebcc == gold)[disputed].sum())
    losses = int((by_pooled == gold)[disputed].sum())
    if abs(wins - losses) <= SWITCH_Z * math.sqrt(disputed.sum()):
        return method, held_out, []
    better = "ebcc" if wins > losses else "pooled"
    score = (
        f"On the {count_of(disputed.sum(), 'gold task')} where the two methods differ, ebcc is "
        f"right on {wins:,} and pooled on {losses:,}"
    )
    if method == "pooled" and better == "ebcc":
        return better, held_out, [f"{score}, so ebcc was used."]
    return method, held_out, [f"{score}, so {better} looks better."]


def _calibrate(
    fits: _FitCache, method: str, gold: Indices, other_gold: Indices, held_out: Mask
) -> tuple[PlattScaler, list[str]]:
    """Refit the scaler on the held-out gold, and warn if the workers miss too much of it."""
    beliefs, model = fits.beliefs_and_model(method, other_gold)
    labels = fits.answers.decide(beliefs, other_gold)
    log_odds = model.log_odds(labels)[held_out]
    is_right = (labels == gold)[held_out]
    assumed = PlattScaler.without_gold(model.independence.weight)
    claimed = assumed.probability(log_odds).clip(max=MOST_CONFIDENCE).mean()
    if bdtr(is_right.sum(), len(is_right), claimed) >= FAILED_GOLD_P:
        return assumed.refit(log_odds, is_right), []
    warning = (
        f"The workers fail the gold: their labels match it on {is_right.mean():.0%} of "
        f"{count_of(len(is_right), 'task')}, where {claimed:.0%} was expected. They may share a "
        "mistake."
    )
    return PlattScaler.without_gold(independence=0).refit(log_odds, is_right), [warning]


def _describe_ties(beliefs: Weights, labels: Indices) -> list[str]:
    best = beliefs[np.arange(len(labels)), labels][:, None]
    is_tied = ((beliefs > best - 1e-12).sum(axis=1) > 1) & (labels != NO_LABEL)
    note = (
        f"The vote is tied on {count_of(is_tied.sum(), 'task')}. A tie goes to the class with more "
        "votes over all tasks, or else to the first by name."
    )
    return [note] if is_tied.any() else []
