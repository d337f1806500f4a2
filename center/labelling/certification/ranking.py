"""Each item's best cheap label, and the doubt about it. A poor ranking only costs money."""

from dataclasses import dataclass

import numpy as np

from pacwire.center.labelling.certification.job import Collected, LabellingJob
from pacwire.center.labelling.certification.schedule import priced_annotators
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds import doubt
from pacwire.learning.crowds.beliefs import softmax
from pacwire.learning.crowds.dawid_skene import dawid_skene
from pacwire.learning.crowds.model_annotator import opinions_of_models
from pacwire.learning.sample import Indices, Mask, Weights

EM_ITERATIONS = 5  # the expert's labels calibrate the fit, so it need not converge
MODEL_WEIGHT_BESIDE_ANSWERS = 0.7  # below 1, since it repeats some of what they say
SUREST_CHECKED = 20  # or more, if more have a doubt below SURE_DOUBT
SURE_DOUBT = 0.1
PRIOR_ERRORS, PRIOR_CHECKS = 0.1, 4
TRAINING_CONFIDENCE = 0.8  # a model also learns from cheap labels that are this sure


@dataclass(frozen=True, eq=False)
class Ranking:
    """`order` lists the items, surest first. No doubt is below the `floor`.

    `leads` has, for each annotator, what each of its answers to an item that the expert labelled
    added to the log-odds of the expert's class.
    """

    labels: Indices
    doubts: Weights
    floor: float
    order: Indices
    leads: list[Weights]

    def surest_first(self, among: Mask) -> Indices:
        return self.order[among[self.order]]


def rank(job: LabellingJob, collected: Collected, rng: np.random.Generator) -> Ranking:
    known_classes = collected.answers.classes
    answers = _with_two_classes(collected.answers)
    expert = collected.expert
    counts = 1.0 + np.bincount(expert[expert != NO_LABEL], minlength=answers.classes)
    opinions: list[doubt.Opinion] = []
    evidence = np.zeros((0, answers.classes))
    if len(answers):
        # A lone answer would only confirm the model's opinion of its worker.
        is_tested = (answers.each > 1) | (expert != NO_LABEL)
        tested = answers[is_tested[answers.task]]
        fit = dawid_skene(tested, pooled=True, gold=expert, iterations=EM_ITERATIONS)
        beliefs = fit.beliefs * is_tested[:, None]
        counts = 1 + beliefs.sum(axis=0) + answers.votes[~is_tested].sum(axis=0)
        evidence = doubt.evidence_of_answers(answers, beliefs)
        opinions = doubt.opinions_of_answers(answers, evidence, on_record=len(tested))
        opinions += _stated_confidences(answers, collected)
    shares = counts / counts.sum()
    chances = doubt.combine([*opinions, doubt.opinion_of_shares(shares, job.items, 1)], expert)

    if job.features is not None:
        is_sure = (answers.each > 0) & (chances.max(axis=1) > TRAINING_CONFIDENCE)
        targets = np.where(collected.is_unchecked & is_sure, chances.argmax(axis=1), expert)
        weight = MODEL_WEIGHT_BESIDE_ANSWERS if len(answers) else 1.0
        if models := opinions_of_models(job.features, targets, answers.classes, weight, rng):
            # A model's predictions already allow for how common each class is.
            opinions += [*models, doubt.opinion_of_shares(shares, job.items, 1 - weight)]
            chances = doubt.combine(opinions, expert)

    labels = np.full(job.items, NO_LABEL)
    if known_classes:
        labels = chances[:, :known_classes].argmax(axis=1)
    doubts = 1 - chances[np.arange(job.items), labels]
    is_checked = expert != NO_LABEL
    floor = doubt.doubt_floor(doubts[is_checked], (labels != expert)[is_checked])
    order = np.lexsort((rng.random(job.items), doubts))
    doubts = (floor + (1 - floor) * doubts).clip(max=1 - doubt.SMALLEST_DOUBT)
    if priced_annotators(job):
        floor = max(floor, _error_of_the_surest(order, doubts, labels, expert))
        doubts = doubts.clip(floor)
    return Ranking(labels, doubts, floor, order, _leads(job, collected, evidence))


def _error_of_the_surest(
    order: Indices, doubts: Weights, labels: Indices, expert: Indices
) -> float:
    """How often the expert overruled the surest labels that it saw, as a posterior mean.

    Buying does not count on making any label surer than those. No model of the workers enters
    here, because workers who share their mistakes would mislead it.
    """
    checked = order[expert[order] != NO_LABEL]
    count = max(min(len(checked) // 2, SUREST_CHECKED), int((doubts[checked] < SURE_DOUBT).sum()))
    errors = int((labels != expert)[checked[:count]].sum())
    return (errors + PRIOR_ERRORS) / (count + PRIOR_CHECKS)


def _with_two_classes(answers: Answers) -> Answers:
    """While only one class has been seen, another may still turn up."""
    columns = answers.task, answers.worker, answers.label
    return Answers(*columns, answers.tasks, answers.workers, max(answers.classes, 2))


def _stated_confidences(answers: Answers, collected: Collected) -> list[doubt.Opinion]:
    """An opinion for each annotator that states its confidence, since each has its own scale."""
    if collected.confidence is None:
        return []
    is_stated = np.isfinite(collected.confidence)
    annotators = collected.annotator_of_answer
    by_annotator = (is_stated & (annotators == each) for each in np.unique(annotators[is_stated]))
    return [
        doubt.opinion_of_confidence(answers[rows], collected.confidence[rows])
        for rows in by_annotator
    ]


def _leads(job: LabellingJob, collected: Collected, evidence: Weights) -> list[Weights]:
    """A lead is over the wrong classes, weighed by how likely the other answers make them."""
    truth = collected.expert[collected.answers.task]
    rows = np.flatnonzero(truth != NO_LABEL)
    tasks, truth, own = collected.answers.task[rows], truth[rows], evidence[rows]
    summed = np.zeros((job.items, own.shape[1]))
    np.add.at(summed, tasks, own)
    others = (summed[tasks] - own) / doubt.damping(collected.answers.each[tasks] - 1)[:, None]
    is_truth = truth[:, None] == np.arange(own.shape[1])
    rivals = softmax(np.where(is_truth, -np.inf, others))
    leads = own[is_truth] - np.log((rivals * np.exp(own)).sum(axis=1))
    annotators = collected.annotator_of_answer[rows]
    return [leads[annotators == each] for each in range(len(job.annotators))]
