"""Each method against a plain PyTorch loop, and PyTorch models from end to end."""

import copy
from functools import partial

import numpy as np
import pytest
from pytest import approx

import pacwire

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.slow  # CI installs PyTorch for the slow tests

METHODS = ["fedavg", "fedprox", "scaffold", "fedadam"]
SIZES = [7, 18, 30]  # each is one batch, so the order of the rows does not matter
RATE, STEPS = 0.1, 3
PARAMETERS = (2 * 9 + 2) + (2 + 2) + (8 * 3 + 3)
BUFFERS = 2 + 2 + 1


def images(count, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(seed % 3, size=(count, 1, 4, 4)).astype(np.float32), np.arange(count) % 3


SITES = {f"site{i}": images(size, i) for i, size in enumerate(SIZES)}


def fixed_network():
    torch.manual_seed(1)
    layers = nn.Conv2d(1, 2, 3), nn.Tanh(), nn.BatchNorm2d(2), nn.Flatten(), nn.Linear(8, 3)
    return nn.Sequential(*layers)


def with_dropout():
    layers = nn.Flatten(), nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3)
    return nn.Sequential(*layers)


def run(protocols, model, options=None, **how):
    options = {"rounds": 2, "local_steps": STEPS, "rate": RATE} | (options or {})
    return pacwire.tradeoff(
        SITES,
        test=images(30, 9),
        model=model,
        protocols=protocols,
        settings={"options": options, "world.learner_options": {"epochs": 1}},
        **{"backend": "inprocess", "rivals": False} | how,
    ).results


def plain_loop(method, optimizer=torch.optim.SGD, loss=nn.functional.cross_entropy):
    """Two rounds, as the papers write them."""
    server = fixed_network()
    x = list(server.parameters())
    zeros = [torch.zeros_like(p) for p in x]
    c, c_sites = zeros, [zeros] * len(SIZES)
    m, v = zeros, [z + 1e-3**2 for z in zeros]
    shares = [size / sum(SIZES) for size in SIZES]

    def mean(by_site):
        return [
            sum(s * t for s, t in zip(shares, ts, strict=True)) for ts in zip(*by_site, strict=True)
        ]

    for _ in range(2):
        changes, buffers = [], []
        for i, (inputs, labels) in enumerate(SITES.values()):
            client = copy.deepcopy(server).train()
            y = list(client.parameters())
            descent = optimizer(y, lr=RATE)
            for _ in range(STEPS):
                descent.zero_grad()
                value = loss(client(torch.tensor(inputs)), torch.tensor(labels))
                if method == "fedprox":
                    distance = sum(((y[j] - x[j].detach()) ** 2).sum() for j in range(len(x)))
                    value = value + 0.5 / 2 * distance
                value.backward()
                for j in range(len(x)) if method == "scaffold" else ():
                    y[j].grad += c[j] - c_sites[i][j]
                descent.step()
            change = [(y[j] - x[j]).detach() for j in range(len(x))]
            c_sites[i] = [c_sites[i][j] - c[j] - change[j] / (STEPS * RATE) for j in range(len(x))]
            changes.append(change)
            buffers.append([each.double() for each in client.buffers()])
        delta, c = mean(changes), mean(c_sites)
        if method == "fedadam":
            m = [0.9 * m[j] + 0.1 * delta[j] for j in range(len(x))]
            v = [0.99 * v[j] + 0.01 * delta[j] ** 2 for j in range(len(x))]
            delta = [0.01 * m[j] / (v[j].sqrt() + 1e-3) for j in range(len(x))]
        for j in range(len(x)):
            x[j].data += delta[j]
        for own, value in zip(server.buffers(), mean(buffers), strict=True):
            own.copy_(value if own.is_floating_point() else value.round())
    return server


def flat(module):
    return torch.cat([each.ravel().float() for each in module.state_dict().values()]).numpy()


@pytest.mark.parametrize("method", METHODS)
def test_each_method_equals_a_plain_loop(method):
    [result] = run(method, fixed_network, {"mu": 0.5})
    trained = flat(result.classifier.module)
    for other in METHODS:
        assert (trained == approx(flat(plain_loop(other)), abs=1e-5)) == (other == method)
    each = 32 * (PARAMETERS + BUFFERS + (PARAMETERS if method == "scaffold" else 0))
    assert result.phases["average"].link_bits == (2 + 1) * len(SIZES) * each


def test_the_loss_and_the_optimiser_are_the_users():
    loss = nn.CrossEntropyLoss(weight=torch.tensor([1.0, 2.0, 3.0]))
    optimizer = partial(torch.optim.SGD, momentum=0.9)
    [result] = run("fedavg", pacwire.TorchModel(fixed_network, loss=loss, optimizer=optimizer))
    expected = flat(plain_loop("fedavg", optimizer, loss))
    assert flat(result.classifier.module) == approx(expected, abs=1e-5)


def partly_frozen():
    module = nn.Sequential(nn.Flatten(), nn.Linear(16, 5), nn.Linear(5, 3))
    module[1].requires_grad_(False)
    return module


def test_frozen_parameters_are_not_sent_and_the_module_predicts_as_the_result():
    state = torch.get_rng_state()
    [result] = run("fedavg", partly_frozen)
    assert torch.equal(state, torch.get_rng_state())
    assert result.phases["average"].link_bits == (2 + 1) * len(SIZES) * 32 * (5 * 3 + 3)
    x, y = images(30, 9)
    predicted = result.classifier.module(torch.tensor(x)).argmax(dim=1).numpy()
    assert np.mean(predicted != y) == result.test_error


class Halves:
    def encode(self, values, rng):
        return (values + rng.normal(0, 1e-3, len(values))).astype(np.float16)

    def decode(self, code, size):
        return code


def test_dropout_repeats_on_every_backend(ray_cluster):
    # A batch of 6 leaves the first site a batch of one row.
    options = {"rounds": 3, "clients": 2, "batch_size": 6, "update": Halves(), "downlink": "qsgd"}
    here, there, other_seed = (
        [
            (each.transcript, each.cost, each.curve)
            for each in run(METHODS, with_dropout, options, **how)
        ]
        for how in ({}, {"backend": "ray", "hosts": 2}, {"seed": 1})
    )
    assert here == there != other_seed


def small_cnn():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(72, 10)
    )


def test_a_cnn_learns_the_digits_at_the_defaults():
    from sklearn.datasets import load_digits

    digits = load_digits()

    def learn(protocols, **options):
        settings = {"options": {"clients": 5, "rounds": 60, **options}}
        return pacwire.tradeoff(
            (digits.images[:, None] / 16, digits.target),
            model=small_cnn,
            protocols=protocols,
            settings=settings,
            backend="inprocess",
            rivals=False,
        ).results

    results = [*learn(METHODS), *learn("fedavg", update="top-k")]
    assert [each.test_error < 0.1 for each in results[:4]] == [True] * 4
    assert results[-1].test_error < 0.15
    assert results[0].reference_error < 0.1
    assert results[0].uplink_bits > 5 * results[-1].uplink_bits


def unseeded():
    module = partly_frozen()
    module[2].bias.data += np.random.default_rng().random()
    return module


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: nn.Linear(5, 3), r"failed on a batch of shape \(2, 1, 4, 4\)"),
        (lambda: nn.Sequential(nn.Flatten(), nn.Linear(16, 4)), "each of the 3 classes"),
        (lambda: 3, "must return a torch.nn.Module"),
        (lambda width: nn.Linear(width, 3), "no arguments"),
        (nn.Linear(4, 3), "not the module"),
        (unseeded, "different weights each time"),
        (pacwire.TorchModel(partly_frozen, device="nowhere"), "nowhere"),
    ],
)
def test_a_wrong_model_is_refused_before_the_run(model, cause):
    with pytest.raises(pacwire.InputError, match=cause):
        run("fedavg", model)
