"""The certificate holds at its stated rate in the worst case, and the check can fail."""

from dataclasses import replace

import numpy as np
import pytest
from made_up_jobs import MadeUpJob
from scipy.stats import binom, hypergeom

from pacwire.center.labelling import certified
from pacwire.center.labelling.certification import walk as walk_module
from pacwire.center.labelling.certification.progress import Stage
from pacwire.center.labelling.certification.ranking import Ranking
from pacwire.center.labelling.certification.sample_audit import SampleAudit, most_errors
from pacwire.center.labelling.certification.walk import Walk, audit_rate

DELTA = 0.05


def plausible_violations(jobs, delta=DELTA):
    return binom.interval(0.999, jobs, delta)


def cut_the_audit_rate(monkeypatch, factor):
    monkeypatch.setattr(walk_module, "audit_rate", lambda *terms: factor * audit_rate(*terms))


def label_everything_wrongly(monkeypatch, doubt):
    """In place of the ranking, which would learn to reverse labels that are always wrong."""

    def rank(job, collected, rng):
        doubts = np.full(job.items, doubt)
        return Ranking(np.ones(job.items, int), doubts, 0, np.arange(job.items), [])

    monkeypatch.setattr(certified, "rank", rank)


@pytest.mark.parametrize(("errors", "rate"), [(16, 0.3437), (50, 0.1786), (250, 0.0685)])
def test_the_audit_rate_is_the_least_that_meets_delta(errors, rate):
    walk = Walk.start(errors, DELTA)
    assert walk.audit_rate == pytest.approx(rate, abs=5e-5)
    coins = errors + walk.allowance + 1
    assert binom.cdf(walk.allowance, coins, walk.audit_rate) == pytest.approx(DELTA)


def violations_of_walks(jobs):
    """Every label is wrong. Each walk takes three blocks, the last of which repeats no coin."""
    expert, wrong, violations = np.zeros(120, int), np.ones(120, int), 0
    fresh = Walk.start(16, DELTA)
    for seed in range(jobs):
        walk, passed = fresh.model_copy(), 0
        for tasks in (np.arange(7), np.arange(7, 15), np.arange(15, 120)):
            if not walk.is_over:
                walk.open_block(tasks, wrong[tasks], seed, most_audits=np.inf)
                passed += len(walk.close_block(expert)[0])
        violations += passed > 16
    return violations


def test_walks_over_wrong_labels_break_the_bound_at_the_rate_delta(monkeypatch):
    least, most = plausible_violations(2000)
    assert least <= violations_of_walks(2000) <= most
    cut_the_audit_rate(monkeypatch, 0.8)
    assert violations_of_walks(2000) > most


def violations_of_jobs(monkeypatch, jobs):
    """Whole jobs, on a short schedule for speed. Every true label is 0, and every cheap one 1."""
    label_everything_wrongly(monkeypatch, doubt=0.4)
    monkeypatch.setattr(certified, "choose_stages", lambda *_: [Stage(walk=None)])
    made_up = MadeUpJob(100, 0.16, paid=1)
    unanswered, violations = made_up.collected, 0
    for seed in range(jobs):
        job = replace(made_up.job, seed=seed)
        collected = replace(unanswered, expert=np.full(100, -1))
        progress = certified.next_batch(job, collected)
        while progress.status == "waiting":
            collected.expert[progress.orders[0].tasks] = 0
            progress = certified.next_batch(job, collected, progress)
        labels, _, certificate = certified.conclude(job, collected, progress)
        violations += labels.sum() > certificate.at_most_wrong
    return violations


@pytest.mark.slow
def test_20000_jobs_with_every_label_wrong_break_the_bound_at_the_rate_delta(monkeypatch):
    least, most = plausible_violations(20_000)
    violations = violations_of_jobs(monkeypatch, 20_000)
    print(violations, "violations")
    assert least <= violations <= most


@pytest.mark.slow
def test_that_check_fails_with_a_fifth_fewer_audits(monkeypatch):
    cut_the_audit_rate(monkeypatch, 0.8)
    violations = violations_of_jobs(monkeypatch, 2000)
    print(violations, "violations")
    assert violations > plausible_violations(2000)[1]


@pytest.mark.slow
@pytest.mark.parametrize("budget", [30, 80])
def test_a_budget_that_only_lucky_walks_fit_adds_no_violations(monkeypatch, budget):
    """Half the labels are wrong, so that both the walk and the sample audit can err."""
    label_everything_wrongly(monkeypatch, doubt=0.15)
    violations = 0
    for seed in range(200):
        made_up = MadeUpJob(100, 0.08, delta=0.3, paid=2, seed=seed).play(budget)
        violations += made_up.wrong > made_up.result.certificate.at_most_wrong
    assert 0 < violations <= plausible_violations(200, 0.3)[1]


def test_a_skipped_audit_is_a_catch_and_nothing_passes_after_the_last_catch():
    walk = Walk(allowance=1, audit_rate=0.3)
    block = walk.open_block(np.arange(40), np.zeros(40, int), seed=1, most_audits=np.inf)
    first, second, third = block.audits[:3]
    expert = np.zeros(40, int)
    expert[first], expert[third] = -1, 1
    passed, _ = walk.close_block(expert)
    assert passed.tolist() == [t for t in range(third) if t not in (first, second)]
    assert walk.is_over


def test_a_block_that_is_cut_short_ends_at_an_audit():
    whole, short = (
        Walk(allowance=1, audit_rate=0.3).open_block(np.arange(40), np.zeros(40, int), 1, most)
        for most in (np.inf, 3)
    )
    assert short.tasks.tolist() == list(range(whole.audits[2] + 1))


@pytest.mark.parametrize("errors", [1, 7, 30, 59])
def test_the_sample_bound_covers_the_errors_with_probability_one_minus_delta(errors):
    found = np.arange(21)
    misses = np.array([most_errors(60, 20, k, DELTA) < errors for k in found])
    assert hypergeom.pmf(found, 60, errors, 20) @ misses <= DELTA


def test_the_sample_bound_is_tight_and_counts_a_skipped_audit_as_an_error():
    bound = most_errors(60, 20, 2, DELTA)
    assert hypergeom.cdf(2, 60, bound + 1, 20) <= DELTA < hypergeom.cdf(2, 60, bound, 20)
    audit = SampleAudit(tasks=range(60), labels=[0] * 60, size=20, delta=DELTA)
    expert = np.array([1, -1] + [0] * 18 + [-1] * 40)
    assert audit.at_most_wrong(expert) == bound - 1
