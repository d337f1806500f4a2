"""Aggregating and buying on real crowds: python benchmarks/crowd_accuracy.py FOLDER [PART...].

FOLDER has a subfolder for each data set, holding labels.csv and truth.csv, and perhaps features.csv
or texts.csv. The parts are the functions in PARTS. Figures are in percent, over five seeds,
or twenty where the draw matters most.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import pacwire
from pacwire.worlds.fitted_crowd import fit_crowd

SEEDS = range(5)


def thinned(labels, answers, seed):
    return labels.sample(frac=1, random_state=seed).groupby("task").head(answers)


def scored(result, truth):
    """The labelled tasks that have a truth, with whether each is right."""
    tasks = result.tasks.merge(truth, on="task", suffixes=("", "_true")).query("answers > 0")
    return tasks.assign(right=tasks["label"] == tasks["label_true"])


def accuracy_of(labels, truth, **given):
    return scored(pacwire.aggregate(labels, **given), truth)["right"].mean()


def calibration_error(tasks):
    bins = (tasks["confidence"] * 10).astype(int)
    return (tasks["confidence"] - tasks["right"]).groupby(bins).sum().abs().sum() / len(tasks)


def accuracy(labels, truth, folder):
    row = {
        m: accuracy_of(labels, truth, method=m)
        for m in ("majority", "dawid-skene", "ebcc", "pooled")
    }
    for answers in 3, 2:
        row[f"{answers} answers"] = np.mean(
            [accuracy_of(thinned(labels, answers, s), truth) for s in range(20)]
        )
    return row


def confidence(labels, truth, folder):
    def with_gold(seed):
        gold = truth.sample(50, random_state=seed)
        return calibration_error(
            scored(pacwire.aggregate(labels, gold=gold), truth.drop(gold.index))
        )

    def with_one(seed):
        return calibration_error(scored(pacwire.aggregate(thinned(labels, 1, seed)), truth))

    result = pacwire.aggregate(labels)
    tasks = scored(result, truth)
    sure = tasks[tasks["confidence"] >= 0.9]
    answers = labels.merge(truth, on="task", suffixes=("", "_true"))
    true = (
        (answers["label"] == answers["label_true"]).groupby(answers["worker"]).agg(["mean", "size"])
    )
    workers = result.workers.join(true, on="worker").query("size >= 30")
    return {
        "accuracy": tasks["right"].mean(),
        "error": calibration_error(tasks),
        "expected": result.expected["accuracy"] or np.nan,
        "majority's": calibration_error(
            scored(pacwire.aggregate(labels, method="majority"), truth)
        ),
        "with 50 gold": np.mean(list(map(with_gold, SEEDS))),
        "with 1 answer": np.mean(list(map(with_one, SEEDS))),
        "at 0.9 or more": len(sure) / len(tasks),
        "wrong among them": 1 - sure["right"].mean(),
        "workers covered": workers["mean"].between(workers["low"], workers["high"]).mean(),
    }


def claims(labels, truth, folder):
    """How often the labels are right that claim about 0.9, and 0.9 or more, at several depths."""
    depths = [each for each in (2, 3, 5) if each < labels["task"].value_counts().max()]
    versions = [labels, *(thinned(labels, depth, seed=depth) for depth in depths)]
    tasks = pd.concat([scored(pacwire.aggregate(each), truth) for each in versions])
    near = tasks[tasks["confidence"].between(0.87, 0.93)]
    sure = tasks[tasks["confidence"] >= 0.9]
    return {
        "right at 0.87 to 0.93": near["right"].mean(),
        "right at 0.9 or more": sure["right"].mean(),
        "share at 0.9 or more": len(sure) / len(tasks),
        "calibration error": calibration_error(tasks),
    }


def reviews(labels, truth, folder):
    """A trusted worker answers 100 random tasks, or half of them if that is fewer."""
    rows = []
    for seed in range(20):
        expert = truth.sample(min(100, len(truth) // 2), random_state=seed).assign(worker="expert")
        result = pacwire.aggregate([labels, expert], trusted="expert")
        tasks, expected = scored(result, truth), result.expected
        sure = tasks[tasks["confidence"].between(0.9, 1, inclusive="left")]
        real = tasks["right"].mean()
        is_covered = expected["low"] <= real <= expected["high"]
        rows.append([abs(expected["accuracy"] - real), is_covered, sure["right"].sum(), len(sure)])
    off_by, covered, right, claimed = np.mean(rows, axis=0)
    return {"off by": off_by, "covered": covered, "right at 0.9 or more": right / claimed}


def replays(labels, truth, folder):
    def replayed(protocol, **settings):
        given = {"protocols": protocol, "settings": settings, "trials": len(SEEDS)}
        results = pacwire.replay(labels, truth=truth, backend="inprocess", **given).results
        return np.mean([[r.accuracy, r.cost.labels / len(labels)] for r in results], axis=0)

    budget = {"options.budget": round(0.6 * len(labels))}
    adaptive, bought = replayed("adaptive")
    return {
        "fixed, 60%": replayed("fixed-redundancy", **budget, **{"options.redundancy": 1000})[0],
        "batches, 60%": replayed("batches", **budget)[0],
        "adaptive": adaptive,
        "it bought": bought,
    }


def forecasts(labels, truth, folder):
    """From two answers a task, three batches of a tenth of the labels, as far as they exist."""
    steps = []
    for seed in SEEDS:
        shuffled = labels.sample(frac=1, random_state=seed)
        place = shuffled.groupby("task").cumcount()
        held = pd.Series(2, shuffled["task"].unique())
        files = [shuffled[place < 2]]
        latest = pacwire.aggregate(files, buy=len(labels) // 10)
        for _ in range(3):
            result, had = latest, shuffled["task"].map(held)
            held = held.add(result.batch.set_index("task")["buy"], fill_value=0)
            batch = shuffled[(had <= place) & (place < shuffled["task"].map(held))]
            if batch.empty:
                break
            files.append(batch)
            latest = pacwire.aggregate(files, buy=len(labels) // 10)
            now, after = (scored(each, truth)["right"].mean() for each in (result, latest))
            expected, promised = result.expected, result.expected_after
            if expected["accuracy"] is None:
                continue
            steps.append(
                {
                    "now, off by": abs(expected["accuracy"] - now),
                    "now, covered": expected["low"] <= now <= expected["high"],
                    "after, off by": abs(promised["accuracy"] - after),
                    "after, covered": promised["low"] <= after <= promised["high"],
                    "gain expected": promised["gain"],
                    "gain reported": latest.last_batch["gained"] / len(held),
                    "gain": after - now,
                }
            )
    return pd.DataFrame(steps).mean()


def spammers(labels, truth, folder):
    """Random workers, with up to 35% of the answers, always give the commonest label."""

    def planted(seed):
        left = 0.35 * len(labels)
        chosen = []
        for worker, load in (
            labels["worker"].value_counts().sample(frac=1, random_state=seed).items()
        ):
            if load <= left:
                chosen.append(worker)
                left -= load
        clicked = labels["label"].mask(labels["worker"].isin(chosen), labels["label"].mode()[0])
        return accuracy_of(labels.assign(label=clicked), truth)

    return {"planted": np.mean(list(map(planted, range(20))))}


def priors(labels, truth, folder):
    given = {kind: folder / f"{kind}.csv" for kind in ("features", "texts")}
    if not (given := {kind: path for kind, path in given.items() if path.exists()}):
        return {}
    one = [thinned(labels, 1, seed) for seed in SEEDS]
    helped = [scored(pacwire.aggregate(each, **given), truth) for each in one]
    return {
        "1 answer": np.mean([accuracy_of(each, truth) for each in one]),
        "with the prior": np.mean([tasks["right"].mean() for tasks in helped]),
        "calibration error": np.mean(list(map(calibration_error, helped))),
        "all answers": accuracy_of(labels, truth, **given),
    }


def fitted_crowds(labels, truth, folder):
    """A majority's accuracy in the crowd that `--like` fits, minus that in the real one."""
    classes = list(labels["label"].unique())
    known = fit_crowd(labels, truth, classes, 1000).votes
    guessed = fit_crowd(labels, None, classes, 1000).votes
    row = {f"{n} answers": simulated - real for n, (real, simulated) in known.items()}
    return row | {f"{n}, no truth": guessed[n][1] - real for n, (real, _) in known.items()}


PARTS = {
    part.__name__: part
    for part in (
        accuracy,
        confidence,
        claims,
        reviews,
        replays,
        forecasts,
        spammers,
        priors,
        fitted_crowds,
    )
}

if __name__ == "__main__":
    sets = {
        path.parent: [
            pd.read_csv(path.with_name(f"{name}.csv"), dtype=str) for name in ("labels", "truth")
        ]
        for path in sorted(Path(sys.argv[1]).glob("*/labels.csv"))
    }
    for part in sys.argv[2:] or PARTS:
        rows = {
            folder.name: pd.Series(PARTS[part](*files, folder), dtype=float)
            for folder, files in sets.items()
        }
        table = pd.DataFrame(rows).T.dropna(how="all")
        table.loc["mean"] = table.mean()
        print(f"\n{part}\n{(100 * table).round(1).to_string()}", flush=True)
