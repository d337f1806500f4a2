"""Where a small job's time goes: python benchmarks/start.py."""

import sys

from measure import QUICK, whole_command

JOB = "-m", "pacwire", "run", "blocks"
RAY_ALONE = "from pacwire.runtime.cluster import cluster\nwith cluster(): pass"


def seconds(*arguments):
    return min(whole_command([sys.executable, *arguments])[0] for _ in range(1 if QUICK else 3))


if __name__ == "__main__":
    in_process = seconds(*JOB, "--backend", "inprocess")
    on_ray = seconds(*JOB)
    ray = seconds("-c", RAY_ALONE)
    help_only = seconds("-m", "pacwire", "--help")
    print(f"--help: {help_only:.2f} s; run blocks in process: {in_process:.2f} s")
    print(f"on Ray: {on_ray:.2f} s, {on_ray / ray:.2f}× starting and stopping an idle cluster")
