"""Scores under a privacy budget: python benchmarks/private_trees.py [TABLE:LABEL[:SITE[:DROP]]]...

Each table's schema is drafted and not reviewed, which a real study must never do. The figures are
means of three seeds, with default settings. With no table, it uses the bundled digits.

`--peer=PYTHON` also runs DP-EBM from interpret, in that environment, on the same splits, ranges and
budget. `--quick` runs one seed.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import numpy as np
from measure import QUICK

import pacwire
from pacwire.learning import Sample
from pacwire.studies.compare import sites_scenario
from pacwire.trials.prepare import prepare
from pacwire.worlds.labelled import digits

BUDGETS = 1, 8
SEEDS = range(1 if QUICK else 3)
PEER = next((each[7:] for each in sys.argv if each.startswith("--peer=")), None)


def experiment_for(table, budget, folder, label, player=None, *drop):
    schema = folder / "schema.toml"
    if not schema.exists():
        pacwire.schema(table, label=label, player=player, drop=drop, out=schema)
    rules = {"no_rows": False, "epsilon": budget, "also_non_private": False}
    world = {"label": label, "player": player, "drop": list(drop), "schema_file": schema}
    return prepare(sites_scenario(table, rules, **world), "private-trees")


def dp_ebm(experiment, seed, folder, *, by_site):
    """Its score if a trusted curator holds all the rows, or with a model from each site."""
    setting, sites = experiment.world.setting, experiment.world.populate(seed)
    rows, test = Sample.join(site.rows for site in sites), sites.holdout.test
    sizes = [len(site.rows) for site in sites] if by_site else [len(rows)]
    np.savez(folder / "split.npz", x=rows.points, y=rows.labels, sizes=sizes, test=test.points)
    job = {"bounds": setting.bounds, "seed": seed} | setting.privacy.model_dump()
    script = Path(__file__).with_name("dp_ebm.py")
    subprocess.run([PEER, script, folder, json.dumps(job)], check=True)
    return setting.metric.of(test.labels, np.load(folder / "probabilities.npy"))


def measure(name, table, *columns):
    print(name)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for budget in BUDGETS:
            experiment = experiment_for(table, budget, folder, *columns)
            started = time.process_time()
            results = [experiment.play("private-trees", seed) for seed in SEEDS]
            seconds = (time.process_time() - started) / len(results)
            first = results[0]
            print(
                f"  privacy ε {budget}: {first.metric} {fmean(r.score for r in results):.4f} "
                f"(pooled {fmean(r.reference_score for r in results):.4f}), "
                f"{fmean(r.cost.link_bits for r in results):,.0f} link bits, "
                f"{first.details['trees']} trees of depth {first.details['depth']}, "
                f"{seconds:.0f} CPU seconds a trial",
                flush=True,
            )
            if PEER and experiment.world.setting.classes == 2:  # it takes no more classes
                curator, by_site = (
                    fmean(dp_ebm(experiment, seed, folder, by_site=each) for seed in SEEDS)
                    for each in (False, True)
                )
                print(
                    f"    DP-EBM: {curator:.4f} with a curator, {by_site:.4f} by site", flush=True
                )


if __name__ == "__main__":
    tables = [each for each in sys.argv[1:] if not each.startswith("--")]
    for argument in tables:
        measure(argument, *argument.split(":"))
    if not tables:
        frame = digits()
        measure("digits, odd or even", frame.assign(digit=frame.digit % 2), "digit")
