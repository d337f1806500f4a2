"""What certified labels cost: python benchmarks/certified.py DATA [PART...] [--seeds N]

DATA has the folders crowd/NAME and judges/NAME, each with labels.csv and truth.csv, and tables/.
The true labels play the expert. A cost is for each item, with the expert at 1 and a priced answer
at 0.05, and δ is 0.05. The parts are paid, priced, judges, models, random and scale.

"PAC labels" is the procedure of Candès, Ilyas and Zrnic (2025), with an exact binomial bound. It
ranks by pacwire's default aggregator, by a judge's confidence, or by the model that `certified`
trains. Its sample size, its answers for each item and its training rows are the best in hindsight
for each data set and ε, which favours it. `certified` runs with its defaults.
"""

import argparse
import math
import resource
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from pacwire.center.labelling.certification import Collected, LabellingJob
from pacwire.center.labelling.certification.ranking import rank
from pacwire.center.labelling.certified import conclude, next_batch
from pacwire.files.figures import COLOURS, figure_bytes, new_axes, styled
from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.crowds.pooled import fit_pooled, screen_workers
from pacwire.protocol.crowds.prices import MILLIONTHS, Annotator, PriceList

DELTA = 0.05
PRICE = 0.05
EPSILONS = 0.02, 0.05, 0.10
TABLES = {"mushrooms": "type", "letter": "letter", "spambase": "spam", "adult": "income"}
TITLES = {
    "models": "A model and the expert\n(4 tables)",
    "paid": "Crowd, already paid for\n(8 data sets)",
    "priced": "Crowd, at 0.05 an answer\n(8 data sets)",
    "judges": "GPT-4o, already paid for\n(2 data sets)",
}
RIVAL_SAMPLES = 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1  # shares of N
RIVAL_ANSWERS = 1, 2, 3, 5, 8
RIVAL_TRAINING = 0.02, 0.06, 0.15
RIVAL_REPEATS = 40
FIRST_SEED = 10_000  # the defaults were chosen on other seeds
NONE = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Case:
    """With a `price` the answers must be bought. Otherwise they are already paid for."""

    name: str
    answers: Answers
    truth: np.ndarray
    price: float = 0
    confidence: np.ndarray | None = None
    features: np.ndarray | None = None

    def job(self, epsilon, seed):
        expert, crowd = PriceList.of_crowd(0, self.price, expert_price=1).annotators
        cheap = crowd if self.price else Annotator("paid", 0, answers_per_item=0)
        return LabellingJob(len(self.truth), epsilon, DELTA, (expert, cheap), seed, self.features)

    def shuffled_places(self, seed):
        """The order in which each item's answers would be bought."""
        random = np.random.default_rng(seed).random(len(self.answers))
        return places_in_groups(self.answers.task, random)


def read_answers(folder):
    truth = pd.read_csv(folder / "truth.csv", index_col="task")["label"]
    rows = pd.read_csv(folder / "labels.csv").drop_duplicates(["task", "worker"])
    rows = rows[rows["task"].isin(truth.index)]
    (task, tasks), (worker, workers) = pd.factorize(rows["task"]), pd.factorize(rows["worker"])
    classes = pd.Index(sorted({*rows["label"], *truth}))
    label = classes.get_indexer(rows["label"])
    answers = Answers(task, worker, label, len(tasks), len(workers), len(classes))
    confidence = rows["confidence"].to_numpy() if "confidence" in rows else None
    return Case(folder.name, answers, classes.get_indexer(truth[tasks]), confidence=confidence)


def read_table(folder, name):
    table = pd.read_csv(next(folder.glob(f"{name}.csv*")))
    truth, classes = pd.factorize(table.pop(TABLES[name]))
    answers = Answers(NONE, NONE, NONE, len(truth), 0, len(classes))
    return Case(name, answers, truth, features=pd.get_dummies(table).to_numpy(np.float32))


def made_up(name, items, accuracy, classes, workers=50, each=8):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=items)
    task, turn = np.indices((items, each)).reshape(2, -1)
    worker = (rng.integers(workers, size=items)[task] + turn) % workers
    mistake = (rng.random(len(task)) > accuracy) * rng.integers(1, classes, len(task))
    answers = Answers(task, worker, (truth[task] + mistake) % classes, items, workers, classes)
    return Case(name, answers, truth, PRICE)


def cases_of(part, data):
    if part == "models":
        return [read_table(data / "tables", name) for name in TABLES]
    if part == "random":
        sizes = (100, 2), (1000, 2), (1000, 5)
        return [made_up(f"{n} items, {k} classes", n, 1 / k, k) for n, k in sizes]
    folders = sorted((data / ("judges" if part == "judges" else "crowd")).iterdir())
    return [replace(read_answers(each), price=PRICE * (part == "priced")) for each in folders]


def run_certified(case, epsilon, seed):
    """Play one job as `pacwire label` would."""
    job, answers, places = case.job(epsilon, seed), case.answers, case.shuffled_places(seed)
    held = np.zeros(job.items, np.int64) if case.price else answers.each
    expert = np.full(job.items, NO_LABEL)
    progress, spent, slowest = None, 0, 0
    while progress is None or progress.status == "waiting":
        for order in progress.orders if progress else ():
            spent += job.cost_of([order])
            if order.annotator == job.expert:
                expert[order.tasks] = case.truth[order.tasks]
            else:
                np.add.at(held, order.tasks, 1)
        rows = places < held[answers.task]
        confidence = None if case.confidence is None else case.confidence[rows]
        on_offer = np.tile(answers.each - held, (2, 1))
        workers = np.ones(answers.workers, np.int64)
        collected = Collected(answers[rows], workers, expert, confidence, on_offer)
        start = time.process_time()
        progress = next_batch(job, collected, progress)
        slowest = max(slowest, time.process_time() - start)
    labels, _, certificate = conclude(job, collected, progress)
    violated = (labels != case.truth).sum() > certificate.at_most_wrong
    return {"cost": spent / MILLIONTHS / job.items, "violated": violated, "seconds": slowest}


def rival_rankings(case):
    """Each way to rank: whether each open item's label is wrong, surest first, and the outlay."""
    rng = np.random.default_rng(0)
    items = len(case.truth)
    no_gold = np.full(items, NO_LABEL)
    if case.features is not None:
        for share in RIVAL_TRAINING:
            expert = np.where(rng.random(items) < share, case.truth, NO_LABEL)
            ranking = rank(case.job(0.05, 0), Collected(case.answers, NONE, expert), rng)
            order = ranking.surest_first(expert == NO_LABEL)
            yield (ranking.labels != case.truth)[order], items - len(order)
    elif case.confidence is not None:
        is_wrong = case.answers.label != case.truth[case.answers.task]
        yield is_wrong[np.lexsort((rng.random(items), -case.confidence))], 0
    else:
        for each in RIVAL_ANSWERS if case.price else [math.inf]:
            bought = case.answers[case.shuffled_places(0) < each]
            beliefs = fit_pooled(screen_workers(bought).counted, no_gold).beliefs
            order = np.lexsort((rng.random(items), -beliefs.max(axis=1)))
            yield (beliefs.argmax(axis=1) != case.truth)[order], case.price * len(bought)


def pac_labels_checks(is_wrong, errors_allowed, sample_size):
    """The mean checks when a sample sets the threshold, and the expert labels all beyond it."""
    rng = np.random.default_rng(0)
    items = len(is_wrong)
    rate = min(errors_allowed / items, 1)
    # The upper confidence bound stays within ε up to this many errors in the sample.
    tolerated = int((binom.cdf(np.arange(sample_size), sample_size, rate) <= DELTA).sum()) - 1
    if tolerated < 0:
        return items
    checks = []
    for _ in range(RIVAL_REPEATS):
        sample = np.sort(rng.integers(items, size=sample_size))
        threshold = np.append(sample[is_wrong[sample]], [items] * (tolerated + 1))[tolerated]
        checks.append(items - threshold + len(np.unique(sample[sample < threshold])))
    return np.mean(checks)


def pac_labels_cost(rankings, items, epsilon):
    allowed = math.floor(epsilon * items)
    return min(
        (outlay + pac_labels_checks(is_wrong, allowed, math.ceil(share * items))) / items
        for is_wrong, outlay in rankings
        for share in RIVAL_SAMPLES
    )


def measure(part, case, seeds):
    rankings, items = list(rival_rankings(case)), len(case.truth)
    for number, epsilon in enumerate(EPSILONS[:2] if part == "models" else EPSILONS):
        first = FIRST_SEED + number * seeds
        runs = pd.DataFrame(run_certified(case, epsilon, first + seed) for seed in range(seeds))
        yield {
            "data": case.name,
            "epsilon": epsilon,
            "expert alone": 1 - math.floor(epsilon * items) / items,
            "PAC labels": pac_labels_cost(rankings, items, epsilon),
            "certified": runs["cost"].mean(),
            "standard error": runs["cost"].sem(),
            "violations": runs["violated"].mean(),
        }


def report(part, data, seeds):
    table = pd.DataFrame(r for case in cases_of(part, data) for r in measure(part, case, seeds))
    means = table.drop(columns=["data", "standard error"]).groupby("epsilon").mean()
    means["saving on PAC labels"] = 1 - means["certified"] / means["PAC labels"]
    worst = (table["certified"] / table["expert alone"]).max()
    print(f"\n{part}, {seeds} seeds\n{table.round(3).to_string(index=False)}")
    print(f"{means.round(3)}\nAt worst {worst:.3f} times the expert alone.", flush=True)
    return table.assign(part=part)


@styled()
def draw(table, path):
    """Each part's mean cost at ε = 0.05, for the three ways to get the same certificate."""
    methods = {"expert alone": "#bbbbbb", "PAC labels": COLOURS[4], "certified": COLOURS[0]}
    means = table[table["epsilon"] == 0.05].groupby("part")[list(methods)].mean()
    means = means.reindex(list(TITLES)).dropna()
    axes = new_axes("Cost for each item, with the expert's label at 1", "", height=3.4)
    for place, (method, colour) in enumerate(methods.items()):
        rows = np.arange(len(means)) + 0.27 * (place - 1)
        name = "pacwire" if method == "certified" else method
        bars = axes.barh(rows, means[method], 0.25, color=colour, label=name)
        axes.bar_label(bars, fmt="%.2f", padding=3, fontsize=8)
    axes.set_yticks(range(len(means)), [TITLES[part] for part in means.index])
    axes.set(xlim=(0, 1.05), title="At most 5% of labels wrong, with probability 95%")
    axes.invert_yaxis()
    axes.grid(False)
    axes.figure.legend(loc="outside lower center", ncols=3)
    path.write_bytes(figure_bytes(axes.figure, path.suffix[1:]))


def report_scale():
    case = made_up("scale", 100_000, accuracy=0.75, classes=2, workers=1000)
    noise = np.random.default_rng(1).normal(size=(100_000, 20))
    case = replace(case, features=noise + 0.4 * case.truth[:, None])
    run = run_certified(case, 0.02, seed=0)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"\n100,000 items, a priced crowd and 20 features: cost {run['cost']:.3f}. The slowest "
        f"batch took {run['seconds']:.1f} CPU seconds, and the process at most {memory:.2f} GB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seeds", type=int, help="the default is 20, and 1 for models")
    parser.add_argument("--table", type=Path, help="a CSV file that keeps each part's latest rows")
    parser.add_argument("--figure", type=Path, help="where to draw the mean costs")
    given = parser.parse_args()
    rows = pd.DataFrame({"part": []})
    if given.table and given.table.exists():
        rows = pd.read_csv(given.table)
    for part in given.parts or ["scale", "paid", "priced", "judges", "models", "random"]:
        if part == "scale":
            report_scale()
            continue
        measured = report(part, given.data, given.seeds or (1 if part == "models" else 20))
        rows = pd.concat([rows[rows["part"] != part], measured])
        if given.table:
            rows.to_csv(given.table, index=False)
    if given.figure:
        draw(rows, given.figure)
