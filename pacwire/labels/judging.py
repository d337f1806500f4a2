"""Deciding each task's label by a method, and how sure it may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtr, bdtrc

from pacwire.errors import InputError
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds import ebcc
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.crowds.confidence import Scale, Tempered, chances
from pacwire.learning.crowds.dawid_skene import FLOOR, dawid_skene, pinned
from pacwire.learning.crowds.pooled import Pooled, Screened, pooled, screen
from pacwire.learning.crowds.task_prior import with_prior
from pacwire.learning.sample import Indices, Mask, Weights

SWITCH = 1.5  # standard deviations, by which EBCC must win on the disputed gold
QUICK_SECOND_OPINION = 500_000  # answers × classes
UNLIKELY = 0.001

PriorFrom = Callable[[Indices], Weights]


@dataclass(frozen=True, eq=False)
class Judgement:
    """`other_labels` are the second opinion's, if there is one. `usual` is the pooled model."""

    method: str
    labels: Indices
    gold: Indices
    log_odds: Weights
    scale: Scale
    tempered: Tempered
    screened: Screened
    usual: Tempered
    other_labels: Indices | None
    sharpened_by: int
    notes: list[str] = field(default_factory=list)

    def confidence(self, scale: Scale | None = None) -> Weights:
        """A gold label is sure, and a task with no label cannot be right."""
        sure = (scale or self.scale).confidence(self.log_odds, self.tempered.answers.classes)
        return np.where(self.gold != NO_LABEL, 1, sure * (self.labels != NO_LABEL))

    def chances(self) -> Weights:
        """A task with no label has those of its prior."""
        slope = self.scale.line[1]
        found = chances(self.tempered.scores, self.labels, self.confidence(), slope)
        unlabelled = self.labels == NO_LABEL
        found[unlabelled] = shares(np.exp(self.tempered.scores[unlabelled]))
        return found


class _Methods:
    """Each method's beliefs, fitted once for each set of gold."""

    def __init__(self, answers: Answers, prior_from: PriorFrom | None) -> None:
        self.answers = answers
        self.screened = screen(answers)
        self._prior_from = prior_from
        self._fits: dict[tuple[str, bytes], Pooled] = {}

    def fit(self, method: str, gold: Indices) -> Pooled:
        if (key := (method, gold.tobytes())) not in self._fits:
            self._fits[key] = self._fit(method, gold)
        return self._fits[key]

    def labels(self, method: str, gold: Indices) -> Indices:
        return self.answers.decide(self.fit(method, gold).beliefs, gold)

    def tempered(self, method: str, gold: Indices) -> tuple[Weights, Tempered]:
        counted = self.screened.counted
        if self._prior_from is None:
            beliefs = self.fit(method, gold).beliefs
            return beliefs, Tempered(counted, beliefs)
        prior = self._prior_from(self.labels(method, gold))
        beliefs = with_prior(counted, prior, gold)
        return beliefs, Tempered(counted, beliefs, prior)

    def _fit(self, method: str, gold: Indices) -> Pooled:
        if method == "pooled":
            return pooled(self.screened.counted, gold)
        if method == "majority":
            return Pooled(pinned(shares(self.answers.votes + FLOOR), gold))
        if method == "dawid-skene":
            return Pooled(dawid_skene(self.answers, pooled=False, gold=gold).beliefs)
        if (cells := ebcc.cells(self.answers)) > ebcc.MOST_CELLS:
            raise InputError(
                f"ebcc would hold {cells:,} numbers for these labels, and its limit is "
                f"{ebcc.MOST_CELLS:,}. Use pooled."
            )
        return Pooled(ebcc.ebcc(self.screened.counted, gold))


def judge(
    answers: Answers,
    gold: Indices,
    sampled: Mask,
    method: str = "pooled",
    prior_from: PriorFrom | None = None,
) -> Judgement:
    """`sampled` marks the gold that the user drew. `prior_from(labels)` gives each task a prior."""
    methods = _Methods(answers, prior_from)
    blind = np.where(sampled, NO_LABEL, gold)
    sampled = sampled & (answers.each > 0)
    notes: list[str] = []
    other_labels = None
    is_quick = len(answers) * answers.classes <= QUICK_SECOND_OPINION
    is_quick &= ebcc.cells(answers) <= ebcc.MOST_CELLS / 10
    if method == "ebcc" or (method == "pooled" and sampled.any() and is_quick):
        method, sampled, notes = _second_opinion(methods, method, gold, blind, sampled)
        other_labels = methods.labels("pooled" if method == "ebcc" else "ebcc", gold)

    beliefs, tempered = methods.tempered(method, gold)
    scale = Scale.usual()
    if method == "pooled" and methods.fit(method, gold).led_by_gold:
        notes.append("The best-ranked workers fail the gold, so the gold was trusted over them.")
        sampled = np.zeros_like(sampled)  # a fit without it would be another model
    elif sampled.any():
        scale, doubts = _sharpened(methods, method, gold, blind, sampled)
        notes += doubts
    labels = answers.decide(beliefs, gold)
    is_usual = method == "pooled" and prior_from is None
    counted = methods.screened.counted
    return Judgement(
        method=method,
        labels=labels,
        gold=gold,
        log_odds=tempered.log_odds(labels),
        scale=scale,
        tempered=tempered,
        screened=methods.screened,
        usual=tempered if is_usual else Tempered(counted, methods.fit("pooled", gold).beliefs),
        other_labels=other_labels,
        sharpened_by=int(sampled.sum()),
        notes=notes + _ties(beliefs, labels),
    )


def _second_opinion(
    methods: _Methods, method: str, gold: Indices, blind: Indices, sampled: Mask
) -> tuple[str, Mask, list[str]]:
    """The method to go on with, the gold that still looks random, and a note."""
    if not sampled.any():
        return method, sampled, []
    first = methods.labels("pooled", blind)
    second = methods.labels("ebcc", blind)
    disputed = sampled & (first != second)
    if bdtrc(disputed.sum() - 1, sampled.sum(), np.mean(first != second)) < 0.01:
        # They were picked from check.csv. If most were, the rest are no random sample either.
        sampled = sampled & ~disputed & (2 * disputed.sum() <= sampled.sum())
    wins = int((second == gold)[disputed].sum())
    losses = int((first == gold)[disputed].sum())
    if abs(wins - losses) <= SWITCH * math.sqrt(disputed.sum()):
        return method, sampled, []
    better = "ebcc" if wins > losses else "pooled"
    score = (
        f"On {disputed.sum():,} gold task(s) where they differ, ebcc is right on {wins:,} and "
        f"pooled on {losses:,}"
    )
    if method == "pooled" and better == "ebcc":
        return better, sampled, [f"{score}, so ebcc was used."]
    return method, sampled, [f"{score}, so {better} looks better."]


def _sharpened(
    methods: _Methods, method: str, gold: Indices, blind: Indices, sampled: Mask
) -> tuple[Scale, list[str]]:
    beliefs, tempered = methods.tempered(method, blind)
    labels = methods.answers.decide(beliefs, blind)
    log_odds = tempered.log_odds(labels)[sampled]
    right = (labels == gold)[sampled]
    claimed = Scale.usual().confidence(log_odds, methods.answers.classes).mean()
    note = (
        f"The workers fail the gold: their labels match it on {right.sum():,} of {len(right):,} "
        f"tasks, where {claimed:.0%} was expected. They may share a mistake."
    )
    fails = bdtr(right.sum(), len(right), claimed) < UNLIKELY
    return Scale.fitted(log_odds, right), [note] if fails else []


def _ties(beliefs: Weights, labels: Indices) -> list[str]:
    best = beliefs[np.arange(len(labels)), labels][:, None]
    tied = ((beliefs > best - 1e-12).sum(axis=1) > 1) & (labels != NO_LABEL)
    note = (
        f"{tied.sum():,} task(s) are tied. Each went to the class with more votes over all tasks, "
        "or else to the first by name."
    )
    return [note] if tied.any() else []
