"""A sweep of one-second trials, in process and on Ray: python benchmarks/sweep_speed.py."""

import tempfile
import time

import pacwire

TRIALS = 100


def timed(backend, trials, epsilon):
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        where = {"backend": backend, "trials": trials, "out": out}
        found = pacwire.sweep("blocks", {"epsilon": [epsilon]}, protocols="local", **where)
        return time.perf_counter() - started, found.comparisons[0].results


epsilon = 0.05
for _ in range(3):  # the time of a trial goes as 1/ε
    epsilon *= timed("inprocess", 2, epsilon)[0] / 2
(here, one), (on_ray, other) = (timed(backend, TRIALS, epsilon) for backend in ("inprocess", "ray"))
assert one == other
print(f"{TRIALS} trials: {here:.0f} s in process, {on_ray:.0f} s on Ray with its start")
print(f"{here / on_ray:.2f}× faster")
