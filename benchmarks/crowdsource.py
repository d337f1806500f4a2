"""What it costs to train a model with a crowd: python benchmarks/crowdsource.py TABLE:LABEL...

Each protocol is measured where it stops by itself, as means over the seeds. The total prices a true
label at 20 crowd labels. The loss is against the same learner trained on every true label, in the
table's default metric. Voting cannot know how many votes it needs, so it is given the fewest of
1, 5, 15, 45 and 135 that meet the tolerance, which favours it.
"""

import argparse
from pathlib import Path
from statistics import fmean

import pandas as pd

import pacwire
from pacwire.learning.metrics import METRICS
from pacwire.results.objectives.pool import ANSWERS_PER_TRUE_LABEL

TOLERANCE = 0.01
REDUNDANCIES = 1, 5, 15, 45, 135
CROWDS = {
    "experts": {},
    "uniform": {"world.experts": 0, "world.noise": {"uniform": [0.05, 0.45]}},
    "careful": {"world.experts": 0, "world.noise": 0.05},
    "careless": {"world.experts": 0, "world.noise": 0.3},
}
PROTOCOLS = {
    "gold-quiz": ("gold-quiz", {}),
    "race-and-learn, 20 gold": ("race-and-learn", {"options.gold": 20}),
    "race-and-learn": ("race-and-learn", {}),
}


def crowd_settings(crowd):
    """Return the settings of a made-up crowd, or of one fitted to the labels in a folder."""
    if crowd in CROWDS:
        return CROWDS[crowd]
    return {"world.like": f"{crowd}/labels.csv", "world.like_truth": f"{crowd}/truth.csv"}


def mean_loss(results):
    metric = METRICS[results[0].metric]
    return fmean(metric.loss(r.score) - metric.loss(r.reference_score) for r in results)


def print_row(name, results):
    labels, gold, rounds = (
        fmean(getattr(result.cost, unit) for result in results)
        for unit in ("labels", "golden_queries", "rounds")
    )
    total = labels + ANSWERS_PER_TRUE_LABEL * gold
    costs = [result.cost.labels for result in results]
    statuses = ", ".join(sorted({result.status for result in results}))
    print(
        f"  {name:24} {labels:9,.0f} labels ({min(costs):,} to {max(costs):,}), {gold:.0f} true, "
        f"total {total:,.0f}, {rounds:,.0f} rounds, "
        f"loss in {results[0].metric} {mean_loss(results):+.4f}, {statuses}",
        flush=True,
    )


def measure(table, label, crowd, trials):
    def run(protocol, settings):
        options = {"settings": crowd_settings(crowd) | settings, "backend": "inprocess"}
        found = pacwire.crowdsource(
            table, label=label, protocols=protocol, trials=trials, **options
        )
        return found.results

    for name, (protocol, settings) in PROTOCOLS.items():
        print_row(name, run(protocol, settings))
    for votes in REDUNDANCIES:
        results = run("repeated-labels", {"options.redundancy": votes})
        if mean_loss(results) <= TOLERANCE:
            break
    print_row(f"voting, {votes} a row", results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", metavar="TABLE:LABEL")
    parser.add_argument(
        "--crowd",
        action="append",
        help=f"one of {', '.join(CROWDS)}, or a folder with labels.csv and truth.csv; repeatable",
    )
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--rows", type=int, help="use a fixed random sample of this many rows")
    parser.add_argument("--drop", action="append", default=[], help="a column to leave out")
    arguments = parser.parse_args()
    for argument in arguments.tables:
        path, label = argument.rsplit(":", 1)
        table = pd.read_csv(path).drop(columns=arguments.drop)
        if arguments.rows:
            table = table.sample(arguments.rows, random_state=0)
        for crowd in arguments.crowd or ["experts"]:
            print(f"{Path(path).name}, {crowd}")
            measure(table, label, crowd, arguments.trials)


if __name__ == "__main__":
    main()
