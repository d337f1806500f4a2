"""`federated-trees` beside send-all and other tools: the figures in docs/no-rows.md.

Without --tables it uses scikit-learn's breast cancer and digits, which need no download.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import trees_split
from sklearn.datasets import load_breast_cancer

import pacwire
from pacwire.trials.prepare import prepare

HERE = Path(__file__).resolve().parent
FLIGHTS = {"path": "flights.csv.gz", "player": "carrier", "metric": "auc"}
TABLES = {
    "adult": {"path": "adult.csv.gz", "label": "income"},
    "spambase": {"path": "spambase.csv.gz", "label": "spam"},
    "letter": {"path": "letter.csv.gz", "label": "letter"},
    "late": FLIGHTS | {"label": "late", "drop": ["cancelled"]},
    "cancelled": FLIGHTS | {"label": "cancelled", "drop": ["late"]},
}
# Each peer's script, rounds and settings. Bagging adds up the sites' trees, so its steps are small.
PEERS = {
    "XGBoost federated, defaults": ("trees_xgboost.py", 40, {}),
    "XGBoost federated, 32 bins, depth 4": (
        "trees_xgboost.py",
        60,
        {"max_bin": 32, "max_depth": 4},
    ),
    "Flower bagging": ("trees_flower.py", 30, {"eta": 0.1, "max_depth": 8}),
}


def choose_worlds(folder, names):
    if folder is None:
        cancer = load_breast_cancer(as_frame=True).frame
        return {"breast cancer": {"path": cancer, "label": "target"}, "digits": {}}
    return {name: TABLES[name] | {"path": str(folder / TABLES[name]["path"])} for name in names}


def measure_ours(scenario, metric, trials):
    """Print the figures of federated-trees and send-all, and return our result for seed 0."""
    for protocol in "send-all", "federated-trees":
        started = time.process_time()
        results = pacwire.run(
            scenario, protocols=protocol, trials=trials, backend="inprocess", rivals=False
        ).results
        seconds = (time.process_time() - started) / trials
        losses = [metric.loss(r.score) - metric.loss(r.reference_score) for r in results]
        bits = [result.cost.link_bits for result in results]
        print(
            f"  {protocol}: {metric.title} {fmean(r.score for r in results):.4f}, loss to pooled "
            f"{fmean(losses):.4f} ({', '.join(f'{loss:.4f}' for loss in losses)}), "
            f"{geometric_mean(bits):,.0f} link bits ({', '.join(f'{b:,}' for b in bits)}), "
            f"{seconds:.0f} s of CPU a trial",
            flush=True,
        )
    return results[0]


def measure_peers(python, world, ours):
    """A peer has no stopping rule, so it is credited with the best round in hindsight."""
    setting, sites = world.setting, world.populate(0)
    metric, labels = setting.metric, sites.holdout.test.labels
    with tempfile.TemporaryDirectory() as folder:
        split, out = Path(folder, "split.npz"), Path(folder, "rounds.npz")
        trees_split.save(split, sites, setting.space, setting.classes)
        for name, (script, rounds, settings) in PEERS.items():
            if script == "trees_flower.py" and setting.classes > 2:
                continue
            command = [python, HERE / script, split, out, str(rounds), json.dumps(settings)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            with np.load(out) as saved:
                bits, probabilities = saved["bits"], saved["probabilities"]
            losses = np.array([metric.loss(metric.of(labels, p)) for p in probabilities])
            losses -= metric.loss(ours.reference_score)
            within = np.flatnonzero(losses <= setting.epsilon)[:1]
            for moment, t in [("best", losses.argmin()), *(("first within", t) for t in within)]:
                print(
                    f"  {name}, {moment}: round {t + 1}, loss to pooled {losses[t]:.4f}, "
                    f"{bits[t]:,} link bits, {bits[t] / ours.cost.link_bits:,.0f}× ours",
                    flush=True,
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, help="a folder with adult.csv.gz and the others")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--peers", metavar="PYTHON", help="a Python with xgboost and flwr")
    parser.add_argument("--quick", action="store_true", help="one seed instead of three")
    arguments = parser.parse_args()
    for name, keys in choose_worlds(arguments.tables, arguments.only).items():
        print(name, flush=True)
        scenario = {"world": {"kind": "sites", **keys}}
        world = prepare(scenario, "federated-trees").world
        ours = measure_ours(scenario, world.setting.metric, 1 if arguments.quick else 3)
        if arguments.peers:
            measure_peers(arguments.peers, world, ours)


if __name__ == "__main__":
    main()
