"""Federated averaging against Flower: python benchmarks/fedavg_race.py FLOWER_PYTHON [--quick]."""

import json
import os
import sys
from pathlib import Path

from fedavg_job import Job
from measure import QUICK, whole_command

HERE = Path(__file__).resolve().parent
SMALL = {"hidden": 16, "rate": 0.3}
LARGE = {"hidden": 16_384, "rate": 0.01}
FEW = [Job(100, **SMALL, rounds=10), Job(1000, **SMALL, rounds=3), Job(100, **LARGE, rounds=3)]
ALL = [
    Job(10, **SMALL, rounds=30),
    Job(100, **SMALL, rounds=30),
    Job(1000, **SMALL, rounds=10),
    Job(10, **LARGE, rounds=10),
    Job(100, **LARGE, rounds=5),
    Job(1000, **LARGE, rounds=3),
]


def run_side(python, script, job):
    environment = os.environ | {"PYTHONPATH": str(HERE)}
    seconds, memory, printed = whole_command([python, HERE / script, json.dumps(job)], environment)
    return json.loads(printed.splitlines()[-1]) | {"seconds": seconds, "gb": memory}


def race(flower_python, job):
    ours = run_side(sys.executable, "fedavg_pacwire.py", job)
    theirs = run_side(flower_python, "fedavg_flower.py", job)
    print(f"{job.sites:,} sites, {job.weights:,} weights, {job.rounds} rounds")
    for name, own in ("pacwire", ours), ("Flower", theirs):
        print(
            f"  {name}: {own['rounds_a_second']:.3g} rounds a second, {own['seconds']:.1f} s, "
            f"{own['gb']:.2f} GB, error {own['error']:.1%}, bytes {own['bytes']}"
        )
    print(
        f"  {ours['rounds_a_second'] / theirs['rounds_a_second']:.1f}× the rounds a second, "
        f"{theirs['seconds'] / ours['seconds']:.1f}× as fast in all, "
        f"{ours['gb'] / theirs['gb']:.2f}× the memory",
        flush=True,
    )


if __name__ == "__main__":
    for job in FEW if QUICK else ALL:
        race(sys.argv[1], job)
