"""Boosting across sites with no rows sent."""

import pickle
import zlib
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from helpers import once, trials
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pacwire.center.federated import federated_trees
from pacwire.center.federated.boosting import leaf_sums, site, start, stopping, validation
from pacwire.center.federated.boosting.participation import choose_participants
from pacwire.center.federated.boosting.preparation import (
    CountUsableRows,
    RefineBins,
    choose_new_edges,
)
from pacwire.center.federated.boosting.proposals import ProposerSchedule, ProposeTrees
from pacwire.center.federated.boosting.state import BoostingState
from pacwire.center.federated.boosting.stopping import ValidationLoss, best_round, should_stop
from pacwire.center.federated.steps.handshake import LabelCounts
from pacwire.learning.metrics import METRICS
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.boosted_trees import (
    DecisionTree,
    ScoreTree,
    TreeEnsemble,
    TreeSplit,
    to_bins,
)
from pacwire.learning.models.tree_growing import GrowthLimits, grow_tree
from pacwire.learning.spaces import Column, Vectors
from pacwire.protocol.compression.bin_edges import BinEdges
from pacwire.protocol.compression.tree_code import TreeCode

TREES = "federated-trees"
REQUESTS = (
    CountUsableRows,
    RefineBins,
    start.DescribeClasses,
    ProposeTrees,
    leaf_sums.SumLeaves,
    validation.ScoreValidationRows,
)


def table(rows, classes=2, seed=0):
    """Two numbers and a category decide the class, and no straight line tells it."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, rows))
    colour = rng.choice(["red", "blue"], rows)
    angle = np.arctan2(y, x + (colour == "red")) / np.pi % 1
    return pd.DataFrame({"x": x, "y": y, "colour": colour, "label": (angle * classes).astype(int)})


def sites(frame, **world):
    """The pooled model is a quick one, since these tests compare with known error rates."""
    return {"world": {"kind": "sites", "path": frame, "label": "label", "learner": "tree", **world}}


def rounds(count, **more):
    return {"options.boosting_rounds": count} | more


@pytest.fixture
def replies(monkeypatch):
    """For each class of request: every (site, request, reply)."""
    seen = defaultdict(list)

    def watch(kind, answer):
        def watched(request, me):
            seen[kind].append((me, request, answer(request, me)))
            return seen[kind][-1][2]

        watched.__annotations__ = answer.__annotations__
        monkeypatch.setattr(kind, "answer", watched)

    for kind in REQUESTS:
        watch(kind, kind.answer)
    return seen


@pytest.fixture
def models(monkeypatch):
    """Every model that the center made. The last is the one that it returned."""
    made, real = [], federated_trees.Booster.model
    monkeypatch.setattr(
        federated_trees.Booster, "model", lambda self: made.append(real(self)) or made[-1]
    )
    return made


def test_the_ledger_equals_an_independent_count(replies, monkeypatch):
    values, real = [], BoostingState.encode_values
    monkeypatch.setattr(
        BoostingState, "encode_values", lambda *given: values.append(real(*given)) or values[-1]
    )
    gaussians, pack = [], start.Gaussians.encode
    monkeypatch.setattr(
        start.Gaussians, "encode", lambda *given: gaussians.append(pack(*given)) or gaussians[-1]
    )
    scenario = sites(table(750), players=3, skew="none")
    result = once(scenario, TREES, rounds(4, **{"options.coverage": 1}))

    def sent(kind):
        return [reply for _, _, reply in replies[kind]]

    schema = 8 * len(zlib.compress(b"0\t1\nx\ny\ncolour\tblue\tred", 9, wbits=-15))
    counts = 2 * 10  # two classes, of at most 600 rows
    edges = sum(
        2 + 10 * len(e.exponents) + 5 * len(e.steps) + 32 * len(e.exact) for e in sent(RefineBins)
    )
    *moments, pooled_moments = [8 * (len(g.means) + len(g.factors)) for g in gaussians]
    trees = sum(1 + 8 * len(reply.code) for reply in sent(ProposeTrees))
    sums = sum(8 * len(reply.code) for reply in sent(leaf_sums.SumLeaves))
    leaf_values = sum(8 * len(each.code) for each in values)
    assert [len(replies[kind]) for kind in REQUESTS] == [3, 3, 3, 4, 12, 3]

    requests = 3 * 2 + 4 * 1  # which classes to describe, and which score to grow a tree for
    read_by_the_center = 3 * counts + sum(moments) + sums + 3 * (2 * 8 + 20)
    posts = schema + counts + pooled_moments + leaf_values
    read_by_the_others = edges + trees
    assert result.cost.total_bits == requests + read_by_the_center + posts + read_by_the_others
    assert result.cost.link_bits == requests + read_by_the_center + 3 * (posts + read_by_the_others)
    assert result.uplink_bits == read_by_the_center + read_by_the_others
    assert (result.cost.examples_sent, result.cost.rounds) == (0, 1 + 3 + 1 + 4 * 2 + 1)


@pytest.mark.slow
def test_placement_changes_nothing():
    scenario = sites(table(900, classes=3), players=5, dropout=0.2)
    one, three = (once(scenario, TREES, rounds(14), hosts=hosts) for hosts in (1, 3))
    assert (one.transcript, one.cost, one.score) == (three.transcript, three.cost, three.score)


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "largest_error"), [(2, 0.06), (5, 0.12)])
def test_it_learns_and_stops_by_itself(classes, largest_error):
    result = once(sites(table(3000, classes), players=4, skew=1), TREES)
    assert (result.status, result.cost.examples_sent) == ("ok", 0)
    assert result.test_error < largest_error
    assert result.details["boosting_rounds"] < 300
    assert len(result.curve) <= 24


def test_every_reply_says_what_it_discloses(replies):
    once(sites(table(500), players=2, skew="none"), TREES, rounds(1))
    disclosed = [replies[kind][0][2].discloses for kind in REQUESTS]
    assert disclosed == ["class counts", "quantiles", "sums", "models", "sums", "validation scores"]


def test_the_model_holds_no_rows(models):
    """Sixteen times the rows make about the same model, with the trees at their largest."""
    for rows in 2000, 32_000:
        once(sites(table(rows), players=2, skew="none"), TREES, rounds(2))
    assert len(pickle.dumps(models[-1])) < 32_000
    probabilities = models[-1].predict_proba(np.array([[np.nan, 1e30, 1], [0, 0, 0]], np.float32))
    assert probabilities.sum(axis=1) == approx([1, 1])


# The rule of five rows


def smallest_reported_leaf(replies):
    """The fewest of a site's rows in any leaf for which it sent a sum above zero."""
    codes, smallest = defaultdict(lambda: leaf_sums.SumCode(3)), np.inf
    for me, request, reply in replies[leaf_sums.SumLeaves]:
        trees, bins = me.read(request.trees), me.memory["scores"].training.bins
        rows = [np.bincount(t.apply(bins), minlength=t.leaf_count) for t in trees.values()]
        is_reported = codes[me.id].decode(trees, reply).any(axis=1)
        smallest = min(smallest, np.concatenate(rows)[is_reported].min(initial=10**6))
    return smallest


@pytest.mark.parametrize("min_rows", [None, 1, 12])
def test_no_leaf_or_class_is_reported_with_too_few_rows(replies, min_rows):
    chosen = {"options.min_rows": min_rows} if min_rows else {}
    once(sites(table(1500, classes=3), players=8, metric="auc"), TREES, rounds(5, **chosen))
    min_rows = min_rows or 5
    assert smallest_reported_leaf(replies) == min_rows

    held = np.array(
        [np.bincount(r[0].own_rows().labels, None, 3) for r in replies[CountUsableRows]]
    )
    assert ((held > 0) & (held < 5)).any()
    reported = [reply.counts for _, _, reply in replies[CountUsableRows]]
    assert np.array_equal(reported, np.where(held >= min_rows, held, 0))

    for me, request, reply in replies[ProposeTrees]:
        for tree in me.read(request.state).tree_code.decode(reply.code, len(reply.scores)):
            assert np.bincount(tree.apply(me.memory["scores"].training.bins)).min() >= min_rows
    for me, request, _ in replies[start.DescribeClasses]:
        labels = me.memory["scores"].training.labels
        assert np.bincount(labels, None, 3)[request.classes].min() >= min_rows
    for me, _, _ in replies[validation.ScoreValidationRows]:
        of_each_class = np.bincount(me.memory["scores"].validation.labels)
        assert not ((of_each_class > 0) & (of_each_class < min_rows)).any()


def test_rows_of_a_class_too_rare_at_their_site_change_no_message():
    frame, test = table(400).assign(site=np.arange(400) % 2), table(50, seed=1)
    rare = table(4, seed=2).assign(site=0, label=2)
    transcripts = [
        once(sites(pd.concat([frame, rows]), player="site", test=test), TREES, rounds(3)).transcript
        for rows in (rare, rare.assign(x=rare.x * 50, colour="red"))
    ]
    assert transcripts[0] == transcripts[1]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 300), st.sampled_from([0, 1, 6]), st.booleans())
def test_each_edge_as_sent_has_five_rows_on_either_side(seed, rows, decimals, has_known):
    rng = np.random.default_rng(seed)
    values = np.round(rng.lognormal(0, 2, rows), decimals).astype(np.float32)
    known = np.array([0.75, 3.25] if has_known else [])
    [added] = BinEdges.encode([choose_new_edges(values, known, 32, min_rows=5)]).decode()
    edges = np.union1d(known, added)
    in_bin = np.bincount(edges.searchsorted(values), minlength=len(edges) + 1)
    places = edges.searchsorted(added)
    assert (in_bin[places] >= 5).all()
    assert (in_bin[places + 1] >= 5).all()
    assert len(added) or rows < 60


def test_a_split_names_no_category_with_fewer_than_five_rows():
    quantizer = Quantizer(Vectors((Column(levels=40, categorical=True),)), {})
    levels = np.repeat(np.arange(40), np.arange(40) % 10 + 1)
    rng = np.random.default_rng(0)
    gradients = rng.normal(size=40)[levels]
    bins = to_bins(quantizer, levels[:, None])
    tree = grow_tree(quantizer, bins, gradients, 0 * gradients + 1, GrowthLimits(8, 8, 0, 5), rng)
    named = np.any([split.goes_left for split in tree.splits], axis=0)
    assert tree.leaf_count == 8
    assert np.bincount(levels)[named].min() >= 5


# Awkward sites and columns


def test_dropouts_cost_rounds_and_change_nothing_else():
    present, absent = (
        once(sites(table(1000), players=4, dropout=dropout), TREES, rounds(15))
        for dropout in (0, 0.5)
    )
    assert absent.test_error == present.test_error
    assert absent.cost.rounds > 2 * present.cost.rounds
    assert absent.cost.link_bits == approx(present.cost.link_bits, rel=0.01)


@pytest.mark.slow
def test_it_goes_on_without_a_site_that_leaves_for_good(monkeypatch):
    from pacwire.players.sources import Dropout

    keys = []

    def first_site_leaves(dropout, number):
        keys.append(dropout.key)
        return dropout.key == keys[0] and number > 20

    monkeypatch.setattr(Dropout, "misses", first_site_leaves)
    result = once(sites(table(2000), players=3, skew="none", dropout=0.1), TREES, rounds(30))
    assert (result.status, result.details["sites_asked"]) == ("ok", 2)
    assert result.test_error < 0.1


@pytest.mark.slow
def test_it_learns_when_every_site_has_one_class():
    frame = table(3000)
    frame["site"] = 2 * frame.label + np.arange(3000) % 2
    assert once(sites(frame, player="site"), TREES, rounds(60)).test_error < 0.1


def test_sites_too_small_to_report_leave_the_class_shares_and_a_note():
    result = once(sites(table(50), players=10, skew="none"), TREES)
    assert result.status == "ok"
    assert any("100% of the rows were not used" in note for note in result.notes)


def test_sites_with_no_validation_rows_stop_early():
    result = once(sites(table(200), players=8, skew="none"), TREES)
    assert result.details["boosting_rounds"] == 24
    assert result.test_error < 0.35


@pytest.mark.slow
def test_hundreds_of_categories_blanks_and_far_values():
    rng = np.random.default_rng(0)
    shop, size = rng.integers(300, size=12_000), rng.normal(size=12_000)
    is_blank, is_far = rng.random((2, 12_000)) < 0.1
    label = np.where(is_blank, shop % 2 == 1, np.where(is_far, True, size > 0) ^ (shop % 5 == 0))
    size = np.where(is_blank, np.nan, np.where(is_far, -1e30, size))
    frame = pd.DataFrame({"shop": [f"s{i}" for i in shop], "size": size, "label": label})
    assert once(sites(frame, players=2, skew="none"), TREES, rounds(60)).test_error < 0.1


@pytest.mark.slow
def test_a_site_with_its_own_range_of_values_gets_bins_there():
    frame = table(3000).assign(site=np.arange(3000) % 3 == 0)
    frame.loc[frame.site, "x"] += 1000
    assert once(sites(frame, player="site"), TREES, rounds(60)).test_error < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRICS)
def test_validation_measures_the_users_metric(metric, monkeypatch):
    history, real = [], validation.validate
    monkeypatch.setattr(
        federated_trees, "validate", lambda *given: history.append(real(*given)) or history[-1]
    )
    frame = table(12_000, classes=5)
    frame["label"] = frame.label == 0
    scenario = sites(frame, players=3, skew="none", metric=metric)
    result = once(scenario, TREES, rounds(6))
    assert history[-1].loss == approx(METRICS[metric].loss(result.score), rel=0.35, abs=0.01)


def test_the_label_follows_the_metric():
    quantizer = Quantizer(Vectors((Column(),)), {0: np.zeros(1)})
    stump = DecisionTree([TreeSplit(0, np.array([True, False, False])), None, None])
    trees = [ScoreTree(0, stump, np.array([-1.0, 1.0]))]
    points = np.array([[-5], [5]], np.float32)
    labels = {
        name: TreeEnsemble(quantizer, METRICS[name], np.array([0.9, 0.1]), trees=trees)
        .predict(points)
        .tolist()
        for name in ("error", "balanced-error")
    }
    assert labels == {"error": [False, False], "balanced-error": [False, True]}


@pytest.mark.parametrize("limit", [1000, 3000, 30_000])
def test_it_keeps_to_a_limit_on_link_bits(limit):
    result = once(sites(table(2000), players=3, skew="none"), TREES, {"limits.link_bits": limit})
    assert result.status == "budget-spent"
    assert result.cost.link_bits <= limit
    assert result.test_error < (0.1 if limit == 30_000 else 0.6)


# Stopping


def history_of(*losses, rows=10**8):
    at = stopping.validation_rounds(1000)
    return [ValidationLoss(t, rows, loss, loss) for t, loss in zip(at, losses, strict=False)]


def test_validations_are_few_and_end_with_the_last_round():
    assert stopping.validation_rounds(50) == [12, 15, 19, 24, 30, 38, 48, 50]
    assert stopping.validation_rounds(3) == [3]
    assert len(stopping.validation_rounds(1000)) == 21


@pytest.mark.parametrize(
    ("losses", "rows", "tolerance", "scores", "stops"),
    [
        # From round 12 to round 24, boosting must gain 0.01 × 12 / 150 = 0.0008.
        ([0.2, 0.2, 0.2], 10**8, 0.01, 1, False),
        ([0.2, 0.2, 0.2, 0.2], 10**8, 0.01, 1, True),
        ([0.2, 0.2, 0.2, 0.1993], 10**8, 0.01, 1, True),
        ([0.2, 0.2, 0.2, 0.1991], 10**8, 0.01, 1, False),
        ([0.2, 0.2, 0.2, 0.1993], 10**8, 0.001, 1, False),
        ([0.2, 0.2, 0.2, 0.1991], 10**8, 0.01, 4, True),
        ([0.2, 0.2, 0.2, 0.1983], 10**8, 0.01, 4, False),  # four scores must gain twice as much
        ([0.2, 0.19, 0.19, 0.21], 10**8, 0.01, 1, False),
        ([0.1, 0.3, 0.25, 0.2, 0.15], 10**8, 0.01, 1, True),
        # On 400 rows, a gain of 0.0025 may be hidden by chance.
        ([0.2, 0.2, 0.2, 0.2], 400, 0.01, 1, False),
        ([0.2, 0.202, 0.203, 0.204], 400, 0.01, 1, True),
        ([0, 0, 0, 0], 400, 0.01, 1, True),
    ],
)
def test_the_stopping_rule_on_written_losses(losses, rows, tolerance, scores, stops):
    assert should_stop(history_of(*losses, rows=rows), tolerance, scores) == stops


def test_the_trend_comes_from_the_smooth_loss_on_the_metrics_scale():
    def history(gain):
        *earlier, last = [each._replace(smooth_loss=0.1) for each in history_of(*[0.2] * 4)]
        return [*earlier, last._replace(smooth_loss=0.1 - gain)]

    assert should_stop(history(0.0003), 0.01, 1)
    assert not should_stop(history(0.0005), 0.01, 1)


def test_an_earlier_model_is_returned_only_if_it_is_clearly_better():
    assert best_round(history_of(0.3, 0.2, 0.201, 0.202, rows=400)) == 24
    assert best_round(history_of(0.3, 0.2, 0.201, 0.21, rows=400)) == 19


@pytest.mark.slow
def test_with_noisy_labels_it_stops_before_it_overfits(monkeypatch):
    scenario = sites(table(5000), players=4, skew="none", noise=0.3)
    stopped = trials(scenario, TREES, 3)
    monkeypatch.setattr(federated_trees, "should_stop", lambda *_: False)
    monkeypatch.setattr(federated_trees, "best_round", lambda history: history[-1].rounds)
    overfitted = trials(scenario, TREES, 3, rounds(300))
    for early, late in zip(stopped, overfitted, strict=True):
        assert early.test_error < min(0.12, late.test_error - 0.02)
        assert early.cost.link_bits < late.cost.link_bits / 3


# The steps


def test_a_leafs_sums_and_value_by_hand():
    leaves, is_class = np.array([0, 0, 0, 1]), np.array([True, True, False, False])
    sums = leaf_sums.sum_leaves(leaves, 2, is_class, np.array([0.2, 0.5, 0.1, 0.6]))
    assert sums == approx(np.array([[0.1, 0.8 + 0.5], [0.6, 0]]))
    # 0.5 × (30 − 8.5) / (30 + 8.5 + 1.5) = 0.27, which is nearest to two eighths.
    assert leaf_sums.to_value_steps(np.array([[8.5, 30], [0, 0]]), 2).tolist() == [2, 0]


def test_a_sum_arrives_within_a_standard_error_or_a_tenth():
    sums = np.geomspace(0.01, 10**7, 500)
    received = leaf_sums.from_levels(leaf_sums.to_levels(sums))
    assert (np.abs(received - sums) <= np.sqrt(sums) + 0.11 * sums).all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 48))
def test_trees_survive_their_code_which_gets_shorter_with_use(seed, leaves):
    rng = np.random.default_rng(seed)
    space = Vectors((Column(), Column(levels=30, categorical=True), Column()))
    quantizer = Quantizer(space, {0: np.arange(9.0), 2: np.zeros(0)})
    bins = rng.integers(quantizer.sizes, size=(600, 3)).astype(np.uint16)
    limits = GrowthLimits(leaves, leaves, 0.3, 5)
    trees = [
        grow_tree(quantizer, bins, g, 0 * g + 1, limits, rng) for g in rng.normal(size=(3, 600))
    ]
    first = TreeCode.first(quantizer)
    for code in first, first.updated(trees):
        for sent, received in zip(trees, code.decode(code.encode(trees), 3), strict=True):
            assert np.array_equal(sent.apply(bins), received.apply(bins))
    assert len(first.updated(trees).encode(trees)) <= len(first.encode(trees))


def test_the_model_at_the_center_is_the_one_that_the_sites_validate(replies, models):
    once(sites(table(1500, classes=3), players=2, skew="none"), TREES, rounds(9))
    scores: site.SiteScores = replies[validation.ScoreValidationRows][0][0].memory["scores"]
    assert models[-1].scores(scores.validation.bins) == approx(scores.averaged_scores)


def test_sites_propose_in_proportion_to_their_contrast():
    schedule = ProposerSchedule(LabelCounts(np.array([[300, 300], [100, 100], [500, 0]])))
    turns = [site for _ in range(40) for site in schedule.next_turns([0, 1, 2])]
    assert np.bincount(turns, minlength=3).tolist() == [30, 10, 0]


def test_a_site_is_left_out_only_if_little_of_any_residual_is_its_own():
    residuals = np.array([[[90, 80]], [[3, 1]], [[4, 1]], [[0, 18]]])
    turns = np.array([[10], [1], [1], [0]])
    assert choose_participants([0, 1, 2, 3], residuals, turns, 0.95) == [0, 2, 3]
    assert choose_participants([0, 1, 2, 3], residuals, turns, 1) == [0, 1, 2, 3]


@pytest.mark.slow
def test_leaving_out_small_sites_saves_link_bits():
    frame = table(4000).assign(site=np.where(np.arange(4000) < 120, np.arange(4000) % 4 + 1, 0))
    some, every = (
        once(sites(frame, player="site"), TREES, rounds(40, **{"options.coverage": coverage}))
        for coverage in (0.95, 1)
    )
    assert (some.details["sites_asked"], every.details["sites_asked"]) == (1, 5)
    assert some.cost.link_bits < 0.7 * every.cost.link_bits
