"""One model from a table across sites."""

import zlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, once
from pytest import approx

from pacwire.center.federated import boundary_rows
from pacwire.center.federated.steps.center_learner import CenterLearner, RoundFit
from pacwire.center.federated.steps.site_dataset import SiteDataset
from pacwire.center.federated.steps.uploaded_rows import UploadedRows
from pacwire.learning import Sample
from pacwire.learning.models.blend import sampling_weights
from pacwire.protocol.compression import lossless, range_coder
from pacwire.trials.prepare import prepare

SAMPLERS = ["uniform-sample", "coded-sample"]
SENDERS = ["send-all", *SAMPLERS, "boundary-rows", "one-shot", "fedavg"]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def table(rows, classes=3, noise=0.0):
    """Two numbers and a category decide the class."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, rows))
    colour = rng.choice(["red", "blue"], rows)
    angle = np.arctan2(y, x + (colour == "red")) + noise * rng.normal(size=rows)
    label = (angle / (2 * np.pi) % 1 * classes).astype(int)
    y = np.where(rng.random(rows) < 0.01, np.nan, y)
    return pd.DataFrame({"x": x, "y": y, "colour": colour, "label": label})


def sites(frame, **world):
    return {"world": {"kind": "sites", "path": frame, "label": "label", **world}}


# Three sites share 240 rows. A row is two numbers, a category, and one of three classes. A count of
# rows takes 8 bits. Each constant is a message's bits; a request or post pays for each site's link.
SMALL = sites(table(300), players=3, skew="none")
NAMES = 8 * len(zlib.compress(b"0\t1\t2\nx\ny\ncolour\tblue\tred", 9, wbits=-15))
CLASS_COUNTS = 3 * 8
# The reference site is asked about the 3 columns, and says that neither number is sparse.
ASSIGNMENT = 3 + 2
SCALES = 3 + 2 * (1 + 32 + 32)
# For each number: two flags, an exponent, and 5 bits for each of 3 edges and the end.
EDGES = 2 * (2 + 9 + 4 * 5)


@pytest.fixture
def coded(monkeypatch):
    """The bits of each code that either compression library gave."""
    bits = []

    def record(module, name):
        real = getattr(module, name)

        def recorded(*arguments, **named):
            bits.append(8 * len(code := real(*arguments, **named)))
            return code

        monkeypatch.setattr(module, name, recorded)

    record(range_coder, "encode")
    record(lossless.lzma, "compress")
    return bits


def assert_cost(result, total_bits, link_bits, rows):
    cost = result.cost
    assert (cost.total_bits, cost.link_bits, cost.examples_sent) == (total_bits, link_bits, rows)
    assert cost.examples_drawn == 240


def test_local_sends_nothing():
    assert_cost(once(SMALL, "local"), 0, 0, rows=0)


def test_send_all_costs_the_names_and_the_compressed_rows(coded):
    result = once(SMALL, "send-all")
    assert_cost(result, NAMES + sum(coded), 3 * NAMES + sum(coded), rows=240)
    assert (len(coded), result.cost.rounds, result.test_error) == (3, 1, result.reference_error)


def test_uniform_sample_sends_only_names_and_counts_down(coded):
    result = once(SMALL, "uniform-sample")
    rest = 3 * CLASS_COUNTS + 3 * 8 + sum(coded)
    assert_cost(result, NAMES + rest, 3 * NAMES + rest, rows=240)


# Each column's first edge is negative, so it travels as a float32.
BINS = EDGES + 2 * 32
# The reference site alone reads the class totals. The two others say that they add no edges.
BEFORE_CODED_ROWS = 3 * CLASS_COUNTS + ASSIGNMENT + 3 + 2


def test_coded_sample_sends_only_names_counts_and_edges_down(coded):
    result = once(SMALL, "coded-sample", {"options.levels": 4})
    rest = BEFORE_CODED_ROWS + CLASS_COUNTS + 3 * 8 + sum(coded)
    assert_cost(result, NAMES + BINS + rest, 3 * (NAMES + BINS) + rest, rows=240)


def test_boundary_rows_pays_for_every_site_to_read_every_row(coded):
    result = once(SMALL, "boundary-rows", {"options.levels": 4, "options.most_rows": 130})
    # In each of two passes, a site gets a model's index and two counts, and later the index and
    # four flags. It reports its mistakes, of at most 24, for four candidates, and a margin mass.
    assert (len(coded), result.details["passes"]) == (6, 2)
    private = BEFORE_CODED_ROWS + 2 * 3 * ((2 + 8 + 8) + (4 * 5 + 7))
    public = NAMES + CLASS_COUNTS + BINS + sum(coded) + 2 * (2 + 4)
    assert_cost(result, private + public, private + 3 * public, rows=130)


BEFORE_AVERAGING = 3 * CLASS_COUNTS + ASSIGNMENT + 3
READ_BY_ALL = NAMES + CLASS_COUNTS + SCALES


def test_one_shot_costs_a_linear_model_from_each_site():
    private = BEFORE_AVERAGING + 3 * 16 * (5 + 1) * 3
    assert_cost(once(SMALL, "one-shot"), private + READ_BY_ALL, private + 3 * READ_BY_ALL, rows=0)


# 5 inputs, 4 hidden units and 3 classes make 39 weights. The first model is a seed of 32 bits.
@pytest.mark.parametrize(
    ("update", "bits"), [("float32", 32 * 39), ("4-bit", 4 * 39 + 32), ("sparse", 32)]
)
def test_fedavg_sends_every_mean_but_the_last(coded, update, bits):
    settings = {"options.rounds": 2, "options.hidden": 4, "options.update": update}
    result = once(SMALL, "fedavg", settings)
    updates = bits + np.reshape(coded or [0] * 8, (2, 4))  # in each round, three sites and the mean
    private, public = BEFORE_AVERAGING + updates[:, :3].sum(), READ_BY_ALL + 32 + updates[0, 3]
    assert_cost(result, private + public, private + 3 * public, rows=0)


def test_no_validation_row_is_uploaded(monkeypatch):
    uploaded, validation, encode = [], [], UploadedRows.encode
    predict = SiteDataset.validation_probabilities

    def record_rows(self, site, rows):
        uploaded.extend(rows.points[:, 0])
        return encode(self, site, rows)

    def record_validation(self, learners):
        validation.extend(self.validation.points[:, 0])
        return predict(self, learners)

    monkeypatch.setattr(UploadedRows, "encode", record_rows)
    monkeypatch.setattr(SiteDataset, "validation_probabilities", record_validation)
    monkeypatch.setattr(boundary_rows, "should_stop", lambda *arguments: False)
    once(sites(table(175), players=2, skew="none"), "boundary-rows")
    assert (len(uploaded), len(set(uploaded)), len(set(validation))) == (126, 126, 14)
    assert not set(uploaded) & set(validation)


def scramble(me):
    dataset = me.memory["dataset"]
    dataset.validation.points[:] = dataset._training.points[:] = me.own_rows().points[:] = 0


def then_scramble(net):
    model = boundary_rows.boundary_rows(net)
    net.locally(scramble)
    return model


@pytest.fixture(scope="module")
def large():
    return sites(table(6000, classes=2, noise=0.1), players=4)


@pytest.mark.slow
def test_boundary_rows_reaches_the_reference_from_its_uploaded_rows_alone(large):
    result = once(large, then_scramble)
    assert result.test_error <= result.reference_error + 0.015
    assert result.cost.total_bits < 4800 * (2 * 32 + 2 + 1) / 8
    assert 0 < result.details["uniform_rows"] - 100 < result.cost.examples_sent / 2 < 4800 * 0.35


@pytest.mark.slow
def test_coded_sample_stops_early_and_within_the_tolerance():
    result = once(sites(table(40_000, classes=2, noise=0.3)), "coded-sample", {"epsilon": 0.03})
    assert result.test_error <= result.reference_error + 0.015
    assert 3750 <= result.cost.examples_sent < 8000


def test_a_sample_stops_at_once_when_its_model_is_nearly_perfect():
    frame = table(5000).assign(label=lambda frame: frame["colour"] == "red")
    result = once(sites(frame, players=2), "uniform-sample")
    assert (result.cost.examples_sent, result.test_error) == (1000, 0)


def test_a_rare_class_is_sent_first_when_the_metric_is_auc(monkeypatch):
    batches, add = [], CenterLearner.add
    monkeypatch.setattr(
        CenterLearner, "add", lambda self, new: add(self, new) or batches.append(new)
    )
    monkeypatch.setattr(CenterLearner, "has_enough_rows", lambda self: True)
    frame = table(4000).assign(label=lambda frame: frame["x"] >= frame["x"].nlargest(150).min())
    test = table(4500)[4000:].assign(label=lambda frame: frame["x"] > 1.8)
    result = once(sites(frame, players=3, test=test), "coded-sample")
    labels = np.concatenate([rows.labels for rows in batches[0].values()])
    assert (result.metric, np.bincount(labels).tolist()) == ("auc", [850, 150])
    assert result.score > 0.99


@pytest.mark.slow
def test_a_wide_linear_table_is_learned_by_the_linear_candidate():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1200, 70))).add_prefix("x")
    frame["label"] = frame.sum(axis=1) + 2 * rng.normal(size=1200) > 0
    result = once(sites(frame, players=2), "coded-sample")
    assert any("logistic" in name for name in result.details["learners"])
    assert result.test_error < result.reference_error + 0.03


@pytest.mark.parametrize("unit", ["bits", "link_bits"])
@pytest.mark.parametrize("protocol", [slow("boundary-rows"), slow("coded-sample"), "fedavg"])
def test_a_budget_is_used_and_not_passed(large, protocol, unit):
    result = once(large, protocol, {f"limits.{unit}": 8000})
    spent = result.cost.total_bits if unit == "bits" else result.cost.link_bits
    assert (result.status, 6500 < spent <= 8000) == ("budget-spent", True)
    assert result.test_error == result.curve[-1]["error"] < result.commonest_error


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["coded-sample", "boundary-rows"])
def test_an_adversary_is_left_out_and_named(protocol):
    result = once(sites(table(2500), players=5, skew="none", adversaries=1), protocol)
    assert len(result.details["distrusted"]) == 1
    assert "contradict" in result.notes[0]
    assert result.test_error < result.details["clean_error"] + 0.04


def test_noise_is_undeclared_and_reaches_the_reference_too():
    world = prepare(sites(table(5000), players=2, skew="none", noise=[0, 0.3]), "local").world
    holdout = world.populate(0).holdout
    changed = (holdout.training.labels != holdout.clean.labels).reshape(2, -1).mean(axis=1)
    assert (changed, world.setting.noise) == (approx([0, 0.3], abs=0.03), (0, 0))


def test_sites_far_apart_add_edges_of_their_own():
    frame = table(1000, classes=2).assign(site=np.arange(1000) % 2)
    frame["x"] += 100 * frame["site"]
    result = once(sites(frame, player="site"), "coded-sample")
    assert result.test_error < result.reference_error + 0.03


@pytest.mark.parametrize("protocol", ["coded-sample", "one-shot", "fedavg"])
def test_a_column_that_is_blank_at_the_largest_site_is_measured_elsewhere(protocol):
    frame = table(1000, classes=2).assign(site=np.maximum(np.arange(1000) // 25, 19))
    frame["y"] = (1000 + 10 * frame["y"]).where(frame["site"] > 19)
    test = table(1300, classes=2)[1000:].assign(y=lambda frame: 1000 + 10 * frame["y"])
    result = once(sites(frame, player="site", test=test), protocol, {"options.rounds": 20})
    assert result.test_error < 0.2


@pytest.mark.parametrize("protocol", [slow(p) if p == "boundary-rows" else p for p in SENDERS])
def test_sites_that_drop_out_are_done_without_or_asked_again(protocol):
    result = once(SMALL, protocol, {"world.dropout": 0.4, "options.rounds": 9})
    assert result.test_error < result.commonest_error / 2
    if protocol in ("send-all", *SAMPLERS):
        assert result.cost.examples_sent == 240


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["auc", "balanced-error", "f1", "log-loss"])
def test_every_protocol_follows_every_metric(metric):
    frame = table(600, classes=6).assign(label=lambda frame: frame["label"] == 1)
    scenario = sites(frame, players=2, skew="none", metric=metric)
    limits = {"auc": 0.1, "balanced-error": 0.2, "f1": 0.45, "log-loss": 0.35}
    for protocol in "coded-sample", "boundary-rows", "one-shot", "fedavg":
        score = once(scenario, protocol, {"options.most_rows": 160, "options.rounds": 20}).score
        assert (1 - score if metric in ("auc", "f1") else score) < limits[metric], protocol


def test_the_example_is_short_and_learns():
    example = ROOT / "examples" / "fedavg.py"
    result = once(SMALL, f"{example}:averaging")
    assert len(example.read_text().splitlines()) < 60
    assert (len(result.curve), result.test_error < 0.2) == (30, True)


def test_validation_probabilities_are_corrected_for_sampling_the_classes_equally():
    sample = Sample(np.zeros((4, 1), np.float32), np.array([0, 1, 0, 1]))
    undecided = SimpleNamespace(predict_proba_binned=lambda points: np.full((len(points), 2), 0.5))
    correction = sampling_weights(sample.labels, np.array([0.9, 0.1]))
    fit = RoundFit(len(sample), {"undecided": undecided}, correction)
    assert fit.predict_proba({"undecided": 1.0}, sample) == approx(np.tile([0.9, 0.1], (4, 1)))
