"""Timing and memory, shared by the benchmarks."""

import multiprocessing
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

QUICK = "--quick" in sys.argv
MEMORY_POLL_SECONDS = 0.5


def fastest(work, repeats=3, clock=time.perf_counter):
    """The least time that `work()` took."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def in_turns(one, other, turns):
    """Call two timing functions alternately, and return the least time that each reported.

    Alternating means that a busy machine slows both alike.
    """
    return map(min, zip(*((one(), other()) for _ in range(turns)), strict=True))


def peak_gb(work, *arguments):
    """The peak resident memory of a fresh process that calls `work`, and its value. Linux only."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_with_peak, (work, arguments))


def _with_peak(work, arguments):
    value = work(*arguments)
    kilobytes = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return int(kilobytes) * 1024 / 1e9, value


def whole_command(command, environment=None):
    """Run a command. Return its seconds, the peak GB of all its processes, and its output."""
    started = time.perf_counter()
    peak = 0
    with psutil.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        while True:
            with suppress(subprocess.TimeoutExpired):
                printed, _ = process.communicate(timeout=MEMORY_POLL_SECONDS)
                break
            peak = max(
                peak, sum(map(_proportional_memory, [process, *process.children(recursive=True)]))
            )
    assert process.returncode == 0, command
    return time.perf_counter() - started, peak / 1e9, printed


def _proportional_memory(process):
    """Pages that several processes share are divided among them."""
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0
