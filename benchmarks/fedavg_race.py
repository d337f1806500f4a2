"""Federated averaging against Flower: python benchmarks/fedavg_race.py FLOWER_PYTHON [--quick]."""

import json
import os
import sys
import time
from pathlib import Path

from fedavg_job import Job, one_epoch, plain_model, rows_of
from measure import QUICK, fastest, whole_command
from threadpoolctl import threadpool_limits

HERE = Path(__file__).resolve().parent
SMALL = {"hidden": 16, "rate": 0.3}
LARGE = {"hidden": 16_384, "rate": 0.01}
CNN = {"hidden": None, "rate": 0.1}
ALL = [
    Job(10, **SMALL, rounds=30),
    Job(100, **SMALL, rounds=12),
    Job(1000, **SMALL, rounds=2),
    Job(10, **LARGE, rounds=15),
    Job(100, **LARGE, rounds=3),
    Job(1000, **LARGE, rounds=2),
    Job(20, **CNN, rounds=10),
]
FEW = [ALL[1], ALL[3], ALL[6]]


def run_side(python, script, job):
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    seconds, memory, printed = whole_command([python, HERE / script, json.dumps(job)], environment)
    return json.loads(printed.splitlines()[-1]) | {"seconds": seconds, "gb": memory}


def bare_training(job):
    """The model's size, and the CPU seconds of one round's training steps with nothing else."""
    model, rows = plain_model(job), rows_of(job, 0)
    weights = model.initial(0)
    with threadpool_limits(1):
        seconds = fastest(
            lambda: model.train(weights, one_epoch(*rows), job.rate), 20, time.process_time
        )
    return model.size, job.sites * seconds


def race(flower_python, job):
    ours = run_side(sys.executable, "fedavg_pacwire.py", job)
    theirs = run_side(flower_python, "fedavg_flower.py", job)
    size, bare = bare_training(job)
    kind = "" if job.hidden else " in a PyTorch CNN"
    print(f"{job.sites:,} sites, {size:,} weights{kind}, {job.rounds} rounds")
    for name, own in ("pacwire", ours), ("Flower", theirs):
        print(
            f"  {name}: {own['rounds_a_second']:.3g} rounds a second, "
            f"{own['cpu_a_round']:.3g} CPU s a round, {own['seconds']:.1f} s in all, "
            f"{own['gb']:.2f} GB, error {own['error']:.1%}, bytes {own['bytes']}"
        )
    print(
        f"  bare training: {bare:.3g} CPU s a round, "
        f"or at most {os.cpu_count() / bare:.3g} rounds a second\n"
        f"  {ours['rounds_a_second'] / theirs['rounds_a_second']:.1f}× the rounds a second, "
        f"{theirs['seconds'] / ours['seconds']:.1f}× as fast in all, "
        f"{ours['gb'] / theirs['gb']:.2f}× the memory",
        flush=True,
    )


if __name__ == "__main__":
    for job in FEW if QUICK else ALL:
        race(sys.argv[1], job)
