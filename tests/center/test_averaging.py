"""The four averaging protocols, on a model that needs no PyTorch. Costs are counted by hand."""

import json
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax

import pacwire
from pacwire.protocol.ledger import entries_of

METHODS = ["fedavg", "fedprox", "scaffold", "fedadam"]
SIZES = [10, 25, 45, 20, 30, 14]
PARAMETERS, BUFFERS = 8 * 3, 2
WHOLE = 32 * (PARAMETERS + BUFFERS)


@dataclass(frozen=True)
class Softmax:
    """A linear model. Its buffers are the number of steps taken, and the size of the last batch."""

    size = PARAMETERS + BUFFERS
    buffers = BUFFERS

    def initial(self, seed):
        return np.zeros(self.size, np.float32)

    def train(self, weights, batches, rate, rng, adjust=None):
        weights = weights.copy()
        for x, y in batches:
            errors = self.predict_proba(weights, x) - np.eye(3)[y]
            gradient = (x.T @ errors / len(y)).ravel().astype(np.float32)
            step = adjust(gradient, weights[:PARAMETERS]) if adjust else gradient
            weights[:PARAMETERS] -= (rate or 0.1) * step
            weights[PARAMETERS:] = weights[PARAMETERS] + 1, len(y)
        return weights

    def predict_proba(self, weights, inputs):
        return softmax(inputs @ weights[:PARAMETERS].reshape(8, 3), axis=1)


def examples(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 8)).astype(np.float32)
    return x, x[:, :3].argmax(axis=1)


def run(protocol, settings=None, model=None, hosts=None, **options):
    sites = {f"site{i}": examples(size, i) for i, size in enumerate(SIZES)}
    settings = {f"options.{key}": value for key, value in options.items()} | (settings or {})
    [result] = pacwire.tradeoff(
        sites,
        test=examples(200, 99),
        model=model or Softmax(),
        protocols=protocol,
        settings={"world.learner_options": {"epochs": 1}} | settings,
        backend="inprocess",
        hosts=hosts,
        rivals=False,
    ).results
    return result


def weights_of(result):
    return result.classifier._hypothesis.weights


def senders_by_round(result):
    entries = [entry for entry, _ in entries_of(result.ledger) if entry.phase == "average"]
    replies = {}
    for entry in entries:
        if entry.direction == "up":
            replies.setdefault(entry.round, []).extend(entry.players.tolist())
    first = min(entry.round for entry in entries)
    return {number - first: sites for number, sites in replies.items()}


@pytest.mark.parametrize("protocol", METHODS)
def test_each_method_costs_its_models_and_control_variates(protocol):
    result = run(protocol, rounds=5, clients=2)
    each = WHOLE + (32 * PARAMETERS if protocol == "scaffold" else 0)
    up, down = 5 * 2 * each, 4 * 2 * each  # the first model is built from a seed
    cost = result.phases["average"]
    assert (cost.link_bits, cost.total_bits, cost.rounds) == (up + down, up + down // 2, 5)
    class_counts = len(SIZES) * 3 * sum(SIZES).bit_length()
    assert result.uplink_bits == up + class_counts
    names = result.ledger._entries[0].amounts["total_bits"]
    seeds = 32 * len(senders_by_round(result)[0])
    assert result.cost.link_bits == up + down + class_counts + len(SIZES) * names + seeds
    assert [point["rounds"] for point in result.curve] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("hosts", [1, 3])
def test_a_site_that_sat_out_gets_what_it_missed_or_the_whole_model(dropout, hosts):
    settings = {"world.dropout": dropout}
    result = run("fedavg", settings, hosts=hosts, rounds=25, clients=2, downlink="4-bit")
    change = 4 * PARAMETERS + 32 + 32 * BUFFERS
    last, down, whole_models = dict.fromkeys(range(len(SIZES)), 0), 0, 0
    for t, sites in senders_by_round(result).items():
        for site in sites:
            missed = (t - last[site]) * change
            down, last[site] = down + min(missed, WHOLE), t
            whole_models += missed > WHOLE
    up = WHOLE * sum(map(len, senders_by_round(result).values()))
    assert whole_models > 0
    assert result.phases["average"].link_bits == up + down


@pytest.mark.parametrize(
    ("options", "bits"),
    [
        ({"update": "top-k", "kept": 0.25}, 6 * (32 + 5)),
        ({"update": "4-bit"}, 4 * PARAMETERS + 32),
        ({"update": pacwire.compressors.TopK(0.01)}, 32 + 5),
    ],
)
def test_a_compressor_is_charged_its_code_and_buffers_go_whole(options, bits):
    result = run("scaffold", rounds=2, clients=3, **options)
    up = 2 * 3 * (2 * bits + 32 * BUFFERS)
    assert result.phases["average"].link_bits == up + 3 * (WHOLE + 32 * PARAMETERS)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"epochs": 2, "batch_size": 20}, [2, 4, 6, 2, 4, 2]),
        ({"local_steps": 7, "batch_size": 20}, [7] * 6),
    ],
)
def test_buffers_are_averaged_by_rows_and_not_by_adam(options, steps):
    weights = weights_of(run("fedadam", rounds=1, **options))
    assert weights[PARAMETERS] == approx(np.average(steps, weights=SIZES))


@pytest.mark.parametrize("update", ["float32", "4-bit", "sparse", "top-k", "qsgd"])
@pytest.mark.parametrize("protocol", ["fedavg", "scaffold"])
def test_every_compressor_learns_in_both_directions(protocol, update):
    result = run(protocol, rounds=15, clients=3, update=update, downlink=update, kept=0.25)
    assert result.test_error < 0.15


def test_fedprox_is_fedavg_when_mu_is_zero():
    plain = weights_of(run("fedavg", rounds=3))
    assert weights_of(run("fedprox", rounds=3, mu=0)) == approx(plain)
    assert weights_of(run("fedprox", rounds=3, mu=1)) != approx(plain)


class Signs:
    def encode(self, values, rng):
        return values > 0, np.abs(values).mean()

    def decode(self, code, size):
        return np.where(code[0], code[1], -code[1])


def test_a_users_compressor_is_charged_what_it_encodes():
    result = run("fedavg", rounds=20, update=Signs(), downlink=Signs())
    each = PARAMETERS + 32 + 32 * BUFFERS
    assert result.phases["average"].link_bits == (20 + 19) * len(SIZES) * each
    assert result.test_error < 0.15


def test_a_model_and_a_compressor_come_from_a_file(cli, tmp_path):
    np.savez(tmp_path / "rows.npz", **dict(zip("xy", examples(200, 0), strict=True)))
    status, printed, errors = cli(
        *("tradeoff", tmp_path / "rows.npz", "--label", "y", "--model", f"{__file__}:MODEL"),
        *("--set", f"options.update={__file__}:Signs", "--set", "options.rounds=2"),
        *("--backend", "inprocess", "--out", tmp_path / "out", "--json"),
    )
    assert status == 0, errors
    stored = json.loads(printed)
    results = {each["protocol"]: each for each in stored["results"]}
    assert (list(results), stored["scenario"]["options"]["update"]) == (
        ["local", *METHODS],
        "Signs",
    )
    assert results["fedavg"]["uplink_bits"] < 2 * 10 * WHOLE / 4


MODEL = Softmax()


class KeepsItself:
    def encode(self, values, rng):
        self.values = values
        return b""

    def decode(self, code, size):
        return self.values


class KeepsInItsClass(KeepsItself):
    def encode(self, values, rng):
        type(self).values = values
        return b""


class Returns(Signs):
    def __init__(self, code):
        self.code = code

    def encode(self, values, rng):
        return self.code


class DecodesTooFew(Signs):
    def decode(self, code, size):
        return np.zeros(size - 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"update": KeepsItself()}, "decode sees nothing that encode stored"),
        ({"downlink": KeepsInItsClass()}, "two results for one code"),
        ({"update": Returns({"values": 1})}, "encode must return bytes"),
        ({"update": Returns((b"",) * 9)}, "at most 8 parts"),
        ({"update": DecodesTooFew()}, "must return 24 numbers"),
        ({"update": "topk"}, "options.update should be .*'top-k'"),
        ({"clients": 7}, "more than the 6 sites"),
        ({"epochs": 1, "local_steps": 1}, "not both"),
    ],
)
def test_bad_options_are_refused_before_the_run(options, cause):
    with pytest.raises(pacwire.InputError, match=cause):
        run("fedavg", **options)


@pytest.mark.slow
def test_the_built_in_network_does_not_learn_wrong_labels(monkeypatch):
    def error():
        rng = np.random.default_rng(0)
        x = rng.normal(size=(1400, 20))
        y = x[:, :2].sum(axis=1) > 0
        settings = {"world.players": 3, "world.noise": 0.25, "options.rounds": 30}
        [result] = pacwire.tradeoff(
            (x[:400], y[:400]),
            test=(x[400:], y[400:]),
            learner="logistic",
            protocols="fedavg",
            settings=settings | {"world.skew": 1.0},
            backend="inprocess",
            rivals=False,
        ).results
        return result.test_error

    robust = error()
    for constant in "LOSS_EXPONENT", "PRIOR_PRECISION":
        monkeypatch.setattr(f"pacwire.center.federated.averaging.model.{constant}", 0)
    assert robust < error() - 0.05


@pytest.mark.slow
def test_pytorch_is_imported_only_for_a_pytorch_model():
    code = "import pacwire, sys; pacwire.tradeoff, pacwire.TorchModel, pacwire.protocols(); "
    subprocess.run([sys.executable, "-c", code + "assert 'torch' not in sys.modules"], check=True)
