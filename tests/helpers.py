import signal
import sys
import time
from pathlib import Path

import psutil

import pacwire

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "pacwire" / "worlds" / "sample_files"
PACWIRE = [sys.executable, "-m", "pacwire"]

# Three players on a grid of 8 points, so that an example costs 3 + 1 bits.
TINY = {"epsilon": 0.1, "world": {"kind": "blocks", "groups": [2, 1], "points": 7}}


def trials(scenario, protocol, count, settings=None, **options):
    options = {"backend": "inprocess", "trials": count, "rivals": False} | options
    return pacwire.run(scenario, protocols=protocol, settings=settings, **options).results


def once(scenario, protocol, settings=None, **options):
    return trials(scenario, protocol, 1, settings, **options)[0]


def start(command, **options):
    """A process that hears Ctrl-C, even if the tests were started in the background."""

    def hear():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    return psutil.Popen(command, text=True, start_new_session=True, preexec_fn=hear, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def mean(results, unit):
    return sum(getattr(result.cost, unit) for result in results) / len(results)


def successes(results):
    return sum(result.success for result in results)
