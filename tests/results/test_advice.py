"""The decision and its sentences, on made-up results."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pacwire.protocol import Cost
from pacwire.results.candidates import Candidate, SeedLoss, advantage
from pacwire.results.comparison import Comparison
from pacwire.results.decision import DecisionInputs, Outcome, decide
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.result import Result

BLOCKS = 20
TOLERANCE = 0.01


def jackknife(wrong):
    blocks = np.arange(len(wrong)) % BLOCKS
    return [float(wrong[blocks != block].mean()) for block in range(min(BLOCKS, len(wrong)))]


def made_up(protocols, reference=0.1, guessing=0.5, rows=4000, seeds=1, kind="sites", **world):
    """`protocols` maps a name to its cost and error, and perhaps the true labels that it took.

    A model errs on the rows of lowest rank, apart from a few, so that models mostly agree.
    """
    results = []
    for name, (cost, error, *gold) in protocols.items():
        for seed in range(seeds):
            rank = np.random.default_rng(seed).permutation(rows)
            guess_is_wrong = rank[::-1] < guessing * rows
            wrong = rank < (error or 0) * rows
            wrong[: rows // 50] = np.random.default_rng([seed, cost]).permutation(
                wrong[: rows // 50]
            )
            score = None if error is None else float(wrong.mean())
            paid = {"labels": cost, "golden_queries": sum(gold)} if kind == "pool" else {}
            results.append(
                Result(
                    protocol=name,
                    seed=seed,
                    status="budget-spent" if error is None else "ok",
                    success=score is not None and score <= reference + TOLERANCE,
                    aim="excess",
                    metric="error",
                    score=score,
                    test_error=score,
                    reference_score=reference,
                    commonest_score=float(guess_is_wrong.mean()),
                    jackknife={"model": jackknife(wrong), "commonest": jackknife(guess_is_wrong)},
                    cost=Cost(link_bits=cost, examples_sent=cost * (name != "fedavg"), **paid),
                    details={
                        "test_rows": rows,
                        "test_share": 0.2,
                        "minority_test_rows": int(guess_is_wrong.sum()),
                    },
                    notes=[],
                )
            )
    world = {"kind": kind, "gang": 0} | world
    return Comparison(
        scenario={"epsilon": TOLERANCE, "delta": 0.1, "world": world, "options": {"redundancy": 3}},
        known={"classes": 2},
        baseline={"protocol": "send-all", "unit": "link_bits", "cost": None},
        notes=[],
        inputs="",
        results=results,
    )


ERRORS = st.sampled_from([None, 0.02, 0.09, 0.1, 0.105, 0.112, 0.13, 0.2, 0.48, 0.5, 0.9])
PAID = st.tuples(st.sampled_from([10, 1000, 5000, 10**6]), ERRORS)


@settings(max_examples=400)
@given(
    st.fixed_dictionaries(
        {"fedavg": PAID},
        optional={"local": st.tuples(st.just(0), ERRORS), "send-all": PAID, "coded-sample": PAID},
    ),
    st.sampled_from([0.02, 0.1, 0.5]),
    st.sampled_from([0.015, 0.11, 0.5]),
    st.sampled_from([10, 60, 400, 4000]),
    st.integers(1, 3),
    st.sampled_from(["sites", "pool"]),
)
def test_the_advice_is_sound_and_no_two_sentences_disagree(
    protocols, reference, guessing, rows, seeds, kind
):
    if kind == "pool":
        protocols.pop("local", None)
    run = made_up(protocols, reference, guessing, rows, seeds, kind)
    document = run.to_dict()
    advised, verdicts = document["advice"]["protocol"], document["verdicts"]
    errors = {name: run.of(name)[0].score for name in protocols}
    meets = {n for n, e in errors.items() if e is not None and e <= reference + TOLERANCE + 1e-9}
    said = " ".join(verdicts)
    assert " ".join(verdicts[:3]) == document["advice"]["reason"]
    assert not re.search(r"\bnan\b|\binf\b|None|\(s\)", said)
    assert ("95% interval" in said) <= (seeds >= 3)
    assert not re.search(r" -\d|1\d\d\.[1-9]%", said)

    if advised is None:
        assert not re.search(r"\b[Uu]se (?!a table)|let each site", said)
        assert "fewer" not in said + str(objective_of(run).table(run))
    else:
        assert advised in meets
        assert rows >= 30
        assert errors[advised] < run.results[0].commonest_score
        assert not re.search(f"{advised} (misses|loses)|nothing is advised|Buy no", said)
        assert verdicts[0].startswith("Send nothing" if advised == "local" else f"Use {advised}")
        if advised != "local" and errors.get("local") is not None:
            assert errors[advised] < errors["local"]
            assert "local" not in meets or errors["local"] - errors[advised] > TOLERANCE
    for name in protocols:
        own = " ".join(s for s in verdicts if re.match(rf"(Use )?{name}\b", s))
        assert not ("fewer" in own and "loses to" in own)
        assert not ("misses the target" in own and (name in meets or "fewer" in own))
        assert not ("meets the target" in own and name not in meets)
        if "also meets the target" in own:
            assert protocols[name][0] >= protocols[advised][0]


@pytest.mark.parametrize(
    ("protocols", "advised", "said"),
    [
        ({"coded-sample": (100, 0.105)}, "coded-sample", "10.0× fewer than send-all"),
        ({"coded-sample": (100, 0.115)}, "send-all", "coded-sample misses the target"),
        ({"coded-sample": (3000, 0.1)}, "send-all", "loses to send-all: it sends 3.0× as many"),
        ({"local": (0, 0.105)}, "local", "Collaborating does not pay"),
        ({"local": (0, 0.02)}, "local", "Send nothing"),
        ({"fedavg": (2000, 0.1)}, "send-all", "that sends no rows is fedavg"),
        ({"send-all": (9, None), "fedavg": (9, 0.15)}, None, "The closest is fedavg"),
        ({"send-all": (9, None), "fedavg": (9, 0.35)}, None, "Collaborating does not pay"),
    ],
)
def test_what_sites_are_told(protocols, advised, said):
    run = made_up({"local": (0, 0.3), "send-all": (1000, 0.1)} | protocols)
    assert run.advice["protocol"] == advised
    assert said in " ".join(run.to_dict()["verdicts"])


@pytest.mark.parametrize(("rows", "advised"), [(20, None), (100, None), (4000, "send-all")])
def test_a_gap_within_the_noise_of_the_test_rows_decides_nothing(rows, advised):
    run = made_up({"local": (0, 0.13), "send-all": (1000, 0.1)}, rows=rows)
    assert run.advice["protocol"] == advised
    assert ("too few to tell" in run.advice["reason"]) == (advised is None)


@pytest.mark.parametrize("error", [0.495, 0.9])
def test_labels_that_do_no_better_than_guessing_are_not_bought(error):
    run = made_up({"repeated-labels": (900, error)}, reference=0.495, kind="pool")
    assert (run.advice["protocol"], run.advice["reason"][:13]) == (None, "Buy no labels")


@pytest.mark.parametrize(
    ("prices", "advised"),
    [
        ({}, "race-and-learn"),  # 700 + 20 × 20 is more than 1,000
        ({"gold_price": 10}, "gold-quiz"),
        ({"price": 0.05, "gold_price": 1}, "race-and-learn"),
        ({"price": 0.05, "gold_price": 0}, "gold-quiz"),
    ],
)
def test_true_labels_are_priced(prices, advised):
    protocols = {"race-and-learn": (1000, 0.1), "gold-quiz": (700, 0.1, 20)}
    assert made_up(protocols, kind="pool", **prices).advice["protocol"] == advised


def test_the_jackknife_gives_the_standard_error_of_a_paired_difference():
    """With one row in each block, it is exactly the usual standard error of the mean."""
    rng = np.random.default_rng(0)
    one, other = rng.random((2, BLOCKS)) < 0.4
    both = [Candidate("", 0, {0: SeedLoss(w.mean(), jackknife(w))}, True) for w in (one, other)]
    differences = other.astype(float) - one
    expected = differences.mean(), 2.5 * differences.std(ddof=1) / np.sqrt(BLOCKS)
    assert advantage(*both, test_share=0.2) == approx(expected)


def test_more_seeds_on_the_same_test_rows_are_no_more_evidence():
    wrong = np.random.default_rng(0).random((2, 200)) < 0.4

    def margin(seeds, test_share):
        losses = [dict.fromkeys(range(seeds), SeedLoss(w.mean(), jackknife(w))) for w in wrong]
        return advantage(*(Candidate("", 0, each, True) for each in losses), test_share).margin

    assert margin(4, 1) == approx(margin(1, 1))
    assert margin(4, 0.2) == approx(margin(1, 0.2) * np.sqrt(0.2 + 0.8 / 4))


def test_the_best_of_a_kind_is_the_cheapest_on_target_even_if_none_is_advised():
    costs = {"local": 0, "send-all": 900, "coded-sample": 500, "fedavg": 2000}
    run = made_up({name: (cost, 0.1) for name, cost in costs.items()})
    assert run.advice["protocol"] == "local"
    assert "The best protocol that sends rows is coded-sample" in " ".join(
        run.to_dict()["verdicts"]
    )


@pytest.mark.parametrize(
    ("margin", "outcome"), [(0.035, Outcome.USE_FREE), (0.06, Outcome.UNCLEAR)]
)
def test_a_free_lead_within_the_noise_does_not_make_up_for_too_few_rows(margin, outcome):
    def candidate(name, cost, loss, spread=0.0):
        left_out = [loss - spread, loss + spread] * (BLOCKS // 2)
        return Candidate(name, cost, {0: SeedLoss(loss, left_out)}, met_target=True)

    free = candidate("local", 0, 0.10)
    paid = candidate("send-all", 1000, 0.13, spread=margin / 2.5 / np.sqrt(BLOCKS - 1))
    inputs = DecisionInputs(
        candidates=[free, paid],
        guessing=candidate("guessing", 0, 0.5),
        tolerance=TOLERANCE,
        test_rows=200,
        minority_rows=100,
        test_share=0.2,
    )
    assert inputs.advantage(free, paid) == approx((0.03, margin))
    assert decide(inputs).outcome is outcome
