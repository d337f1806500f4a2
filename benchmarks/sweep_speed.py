"""A sweep of one-second trials, in process and on Ray: python benchmarks/sweep_speed.py."""

import tempfile
import time

from measure import QUICK

import pacwire

TRIALS = 30 if QUICK else 60
TURNS = 1 if QUICK else 3  # they alternate, so that a busy machine slows both sides alike


def timed(backend, trials, epsilon):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        where = {"backend": backend, "trials": trials, "out": out}
        found = pacwire.sweep("blocks", {"epsilon": [epsilon]}, protocols="local", **where)
        return time.perf_counter() - started, found.comparisons[0].results


epsilon = 0.05
for _ in range(3):  # a trial's time is proportional to 1/ε, so this makes it one second
    epsilon *= timed("inprocess", 2, epsilon)[0] / 2
total_in_process = total_on_ray = 0
for _ in range(TURNS):
    seconds_in_process, results_in_process = timed("inprocess", TRIALS, epsilon)
    seconds_on_ray, results_on_ray = timed("ray", TRIALS, epsilon)
    assert results_in_process == results_on_ray
    print(f"{TRIALS} trials: {seconds_in_process:.0f} s in process, {seconds_on_ray:.0f} s on Ray")
    total_in_process, total_on_ray = (
        total_in_process + seconds_in_process,
        total_on_ray + seconds_on_ray,
    )
print(f"{total_in_process / total_on_ray:.2f}× faster")
