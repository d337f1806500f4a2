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
for _ in range(3):  # the time of a trial goes as 1/ε
    epsilon *= timed("inprocess", 2, epsilon)[0] / 2
here = on_ray = 0
for _ in range(TURNS):
    (alone, one), (shared, other) = (
        timed(where, TRIALS, epsilon) for where in ("inprocess", "ray")
    )
    assert one == other
    print(f"{TRIALS} trials: {alone:.0f} s in process, {shared:.0f} s on Ray with its start")
    here, on_ray = here + alone, on_ray + shared
print(f"{here / on_ray:.2f}× faster")
