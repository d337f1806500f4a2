"""Labels to train a model: python benchmarks/crowdsource.py TABLE:LABEL... [--like FOLDER]...

The median over five seeds of the labels until the error is within 0.01 of the true-label model's.
A FOLDER holds labels.csv and truth.csv, and its crowd replaces the made-up ones.
"""

import argparse
import math
from statistics import fmean, median

import pacwire
from pacwire.runtime.cluster import cluster

REDUNDANCIES = 1, 5, 15, 45, 135
CROWDS = {
    "20 experts at 0.02, the rest at 0.4": {},
    "uniform on 0.05-0.45": {"world.experts": 0, "world.noise": {"uniform": [0.05, 0.45]}},
    "all at 0.05": {"world.experts": 0, "world.noise": 0.05},
    "all at 0.3": {"world.experts": 0, "world.noise": 0.3},
}


def to_target(results):
    return [math.inf if each.to_target is None else each.to_target for each in results]


def measure(table, label, crowd, settings):
    def results(protocol, **more):
        given = {"protocols": protocol, "settings": settings | more, "trials": 5}
        return pacwire.crowdsource(table, label=label, **given).results

    raced = results("race-and-learn")
    voting, votes = min(
        (median(to_target(results("repeated-labels", **{"options.redundancy": n}))), n)
        for n in REDUNDANCIES
    )
    excess = fmean(each.test_error - each.reference_error for each in raced)
    print(
        f"{table}, {crowd}: {median(to_target(raced)):,.0f} labels, "
        f"{to_target(raced).count(math.inf)} seeds never; voting {voting:,.0f} at {votes} a row; "
        f"stops at {fmean(each.cost.labels for each in raced):,.0f}, {100 * excess:+.1f} points",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--like", action="append", default=[])
    given = parser.parse_args()
    fitted = {
        folder: {"world.like": f"{folder}/labels.csv", "world.like_truth": f"{folder}/truth.csv"}
        for folder in given.like
    }
    with cluster():
        for argument in given.tables:
            for crowd, settings in (fitted or CROWDS).items():
                measure(*argument.rsplit(":", 1), crowd, settings)
