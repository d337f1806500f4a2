"""Where a small job's time goes: python benchmarks/start.py."""

import sys

from measure import QUICK, whole_command

JOB = "-m", "pacwire", "run", "blocks"
RAY_ALONE = "from pacwire.runtime.cluster import cluster\nwith cluster(): pass"


def seconds(*arguments):
    return min(whole_command([sys.executable, *arguments])[0] for _ in range(1 if QUICK else 3))


if __name__ == "__main__":
    here = seconds(*JOB, "--backend", "inprocess")
    on_ray = seconds(*JOB)
    ray = seconds("-c", RAY_ALONE)
    print(
        f"--help: {seconds('-m', 'pacwire', '--help'):.2f} s; run blocks in process: {here:.2f} s"
    )
    print(f"on Ray: {on_ray:.2f} s, {on_ray / ray:.2f}× starting and stopping an idle cluster")
