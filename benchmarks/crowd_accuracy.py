"""Accuracy on real crowds: python benchmarks/crowd_accuracy.py FOLDER [SEEDS].

FOLDER has a subfolder for each data set, holding labels.csv and truth.csv, and perhaps texts.csv,
test_texts.csv and test_truth.csv.
"""

import sys
from pathlib import Path
from statistics import fmean

import pacwire

seeds = int(sys.argv[2]) if len(sys.argv) > 2 else 10
here = {"trials": seeds, "backend": "inprocess"}
sets = sorted(path.parent for path in Path(sys.argv[1]).glob("*/labels.csv"))

print("set       majority  dawid-skene  pooled  adaptive  bought")
table = []
for folder in sets:
    labels, truth = folder / "labels.csv", folder / "truth.csv"
    methods = "majority", "dawid-skene", "pooled"
    row = [pacwire.aggregate(labels, truth=truth, method=method).accuracy for method in methods]
    replayed = pacwire.replay(labels, truth=truth, protocols="adaptive", **here)
    row.append(fmean(result.accuracy for result in replayed.results))
    row.append(fmean(r.cost.labels for r in replayed.results) / replayed.baseline["cost"])
    table.append(row)
    print(f"{folder.name:9}", *(f"{share:9.2%}" for share in row))
print(f"{'mean':9}", *(f"{fmean(column):9.2%}" for column in zip(*table, strict=True)))

for folder in (folder for folder in sets if (folder / "test_texts.csv").exists()):
    files = {name: folder / f"{name}.csv" for name in ("texts", "test_texts", "test_truth")}
    replayed = pacwire.replay(folder / "labels.csv", **files, **here)
    for name in replayed.scenario["protocols"]:
        bought = fmean(result.cost.labels for result in replayed.of(name))
        accuracy = fmean(result.classifier_accuracy for result in replayed.of(name))
        print(f"{folder.name}, {name}: {bought:,.0f} labels, classifier {accuracy:.2%}")
