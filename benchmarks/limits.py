"""Commands at and past the stated limits, under a memory cap: python benchmarks/limits.py."""

import contextlib
import io
import os
import resource
import tempfile
import time

import numpy as np
import pandas as pd
from measure import peak_gb

from pacwire import InputError
from pacwire.cli.app import app

CAP_GB = 6
IN_PROCESS = "--backend inprocess"
rng = np.random.default_rng(0)


def run_with_memory_cap(command):
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_GB * 10**9,) * 2)
    started, outcome, quiet = time.perf_counter(), "ran", io.StringIO()
    try:
        with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
            app(command.split(), standalone_mode=False)
    except InputError as error:
        outcome = f"refused: {error}"
    return f"{time.perf_counter() - started:.0f} s, {outcome}"


def table(rows):
    frame = pd.DataFrame(rng.uniform(100, 999, (rows, 18)).round(5)).add_prefix("x")
    frame.assign(site=rng.integers(8, size=rows), y=frame["x0"] > 500).to_csv("t.csv", index=False)
    return f"collaborate t.csv --label y --player site --learner stump {IN_PROCESS}"


def labels(rows):
    tasks = np.arange(rows) // 5
    answers = (tasks + (rng.random(rows) < 0.2)) % 2
    frame = pd.DataFrame({"task": tasks, "worker": rng.integers(9999, size=rows), "label": answers})
    frame.to_csv("l.csv", index=False)
    return "aggregate l.csv"


def classes(count):
    """As many tasks as classes, each with three answers."""
    tasks = np.arange(3 * count) // 3
    frame = pd.DataFrame({"task": tasks, "worker": np.arange(3 * count) % 3, "label": tasks})
    frame.to_csv("c.csv", index=False)
    return "aggregate c.csv"


def edges(lines):
    pd.DataFrame(rng.integers(10**6, size=(lines, 2))).to_csv("e.csv", index=False, header=False)
    return "resilience score e.csv --mu 0.05 --p 0.3"


def trial(settings):
    return f"run {settings} {IN_PROCESS}"


CASES = [
    (table, 999_000),
    (table, 1_050_000),
    (labels, 6_600_000),
    (labels, 6_700_000),
    (classes, 4000),
    (classes, 4200),
    (edges, 4_999_000),
    (edges, 5_100_000),
    (trial, "blocks --protocol send-all --set epsilon=0.0036"),
    (trial, "blocks --protocol send-all --set epsilon=0.003"),
    (trial, "experts --protocol random-worker --set epsilon=4e-6"),
    (trial, "experts --protocol random-worker --set epsilon=2e-6"),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for make, size in CASES:
            memory, outcome = peak_gb(run_with_memory_cap, make(size))
            print(f"{make.__name__} {size}: {memory:.2f} GB, {outcome}", flush=True)
