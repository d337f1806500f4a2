"""Every ratio in docs/benchmarks.md: python benchmarks/run_all.py FLOWER_PYTHON [--quick].

`make bench` installs the other tools and calls this. --quick repeats less, and skips the limits.
"""

import subprocess
import sys
from pathlib import Path

from measure import QUICK

HERE = Path(__file__).resolve().parent

flower = sys.argv[1]
scripts = {
    "fedavg_race.py": [flower],
    "messages.py": [flower, HERE / "flower_rounds.py"],
    "no_rows.py": ["--peers", flower],
    "private_trees.py": [f"--peer={flower}"],
    "start.py": [],
    "sweep_speed.py": [],
    "crowd_speed.py": [],
    "contagion.py": [],
} | ({} if QUICK else {"limits.py": []})
for script, arguments in scripts.items():
    print(f"\n{script}", flush=True)
    quick = ["--quick"] if QUICK else []
    subprocess.run([sys.executable, HERE / script, *arguments, *quick], check=True)
