"""The jobs of the FedAvg race. Both sides train with this code, so only the machinery differs."""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import psutil

FEATURES = 50
IMAGE = (1, 28, 28)
CLASSES = 10
BATCH = 32
ROWS_PER_CLASS = 6  # at each site, so an epoch is two steps
TEST_ROWS_PER_CLASS = 100


class Job(NamedTuple):
    """With no `hidden` units, the model is the PyTorch CNN."""

    sites: int
    hidden: int | None
    rate: float
    rounds: int


def rows_of(job, site, per_class=ROWS_PER_CLASS):
    shape = (FEATURES,) if job.hidden else IMAGE
    centres = np.random.default_rng(0).normal(0, 0.4, (CLASSES, *shape))
    labels = np.arange(per_class * CLASSES) % CLASSES
    return np.random.default_rng([1, site]).normal(centres[labels]).astype(np.float32), labels


def held_out(job):
    return rows_of(job, job.sites, TEST_ROWS_PER_CLASS)


def one_epoch(points, labels):
    order = np.random.default_rng().permutation(len(points))
    return [(points[i], labels[i]) for i in np.split(order, range(BATCH, len(order), BATCH))]


@dataclass(frozen=True)
class Network:
    """A network with one hidden layer, in NumPy. It is a `pacwire.Trainable`."""

    hidden: int
    buffers = 0

    @property
    def size(self):
        return (FEATURES + 1) * self.hidden + (self.hidden + 1) * CLASSES

    def layers(self, weights):
        first, second = (
            weights[: (FEATURES + 1) * self.hidden],
            weights[(FEATURES + 1) * self.hidden :],
        )
        first, second = first.reshape(-1, self.hidden), second.reshape(-1, CLASSES)
        return first[:-1], first[-1], second[:-1], second[-1]

    def initial(self, seed):
        weights, rng = np.zeros(self.size, np.float32), np.random.default_rng(0)
        for matrix in self.layers(weights)[::2]:
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
        return weights

    def forward(self, layers, points):
        hidden = points @ layers[0]
        hidden += layers[1]
        logits = np.maximum(hidden, 0, out=hidden) @ layers[2] + layers[3]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return hidden, odds / odds.sum(axis=1, keepdims=True)

    def train(self, weights, batches, rate, rng=None, adjust=None):
        weights = weights.copy()
        layers = first, first_biases, second, second_biases = self.layers(weights)
        for points, labels in batches:
            hidden, errors = self.forward(layers, points)
            errors[np.arange(len(labels)), labels] -= 1
            errors *= (rate or 0.01) / len(labels)
            below = errors @ second.T
            below *= hidden > 0
            second -= hidden.T @ errors
            second_biases -= errors.sum(axis=0)
            first -= points.T @ below
            first_biases -= below.sum(axis=0)
        return weights

    def predict_proba(self, weights, points):
        parts = np.split(points, range(100, len(points), 100))
        return np.vstack([self.forward(self.layers(weights), part)[1] for part in parts])


def cnn():
    import torch
    from torch import nn

    torch.manual_seed(0)
    first = nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.Flatten(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, CLASSES)
    return nn.Sequential(*first, *second, *head)


class PlainCNN:
    """The CNN with a plain PyTorch loop. pacwire's side gives `cnn` to its own adapter instead."""

    def __init__(self):
        import torch

        torch.set_num_threads(1)
        self.module = cnn()
        self.size = len(self.initial(0))

    def initial(self, seed):
        return np.concatenate([each.detach().numpy().ravel() for each in self.module.parameters()])

    def load(self, weights):
        import torch

        torch.nn.utils.vector_to_parameters(torch.tensor(weights), self.module.parameters())

    def train(self, weights, batches, rate):
        import torch

        self.load(weights)
        for points, labels in batches:
            self.module.zero_grad()
            logits = self.module(torch.from_numpy(points))
            torch.nn.functional.cross_entropy(logits, torch.from_numpy(labels)).backward()
            for each in self.module.parameters():
                each.data.add_(each.grad, alpha=-rate)
        return self.initial(0)

    def predict_proba(self, weights, points):
        import torch

        self.load(weights)
        with torch.no_grad():
            return self.module(torch.from_numpy(points)).softmax(dim=1).numpy()


def plain_model(job):
    return Network(job.hidden) if job.hidden else PlainCNN()


class RoundTimer:
    """Times the rounds after the first, which warms up. CPU time is that of all the processes."""

    def __init__(self, rounds):
        self._rounds = rounds
        self._ended = 0

    def end_round(self):
        self._ended += 1
        if self._ended == 1:
            self._first_cpu, self._first_time = _cpu_seconds(), time.perf_counter()
        elif self._ended == self._rounds:
            seconds = time.perf_counter() - self._first_time
            self.result = {
                "rounds_a_second": (self._rounds - 1) / seconds,
                "cpu_a_round": (_cpu_seconds() - self._first_cpu) / (self._rounds - 1),
            }


def _cpu_seconds():
    main, total = psutil.Process(int(os.environ["RACE_MAIN_PROCESS"])), 0
    for process in main, *main.children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def start(argument):
    os.environ["RACE_MAIN_PROCESS"] = str(os.getpid())
    return Job(*json.loads(argument))


def print_result(timing, error, counted_bytes):
    print(json.dumps(timing | {"error": error, "bytes": counted_bytes}))
