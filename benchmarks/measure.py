"""Timing and memory, shared by the benchmarks."""

import multiprocessing
import time
from pathlib import Path


def fastest(work, repeats=3, clock=time.perf_counter):
    """The least time that `work()` took."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def in_turns(one, other, turns):
    """The least of the times that each returns. A busy machine slows alternate turns alike."""
    return map(min, zip(*((one(), other()) for _ in range(turns)), strict=True))


def peak_gb(work, *arguments):
    """The peak resident memory of a fresh process that calls `work`, and its value. Linux only."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_with_peak, (work, arguments))


def _with_peak(work, arguments):
    value = work(*arguments)
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return int(kilobytes) * 1024 / 1e9, value
