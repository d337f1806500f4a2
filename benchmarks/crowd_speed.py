"""Crowds at scale: python benchmarks/crowd_speed.py. It needs crowd-kit."""

import sys
import tempfile
import time

import numpy as np
import pandas as pd
from measure import fastest, peak_gb, whole_command

import pacwire
from pacwire.learning.answers import Answers
from pacwire.learning.crowds.dawid_skene import dawid_skene
from pacwire.learning.hashing import chance

WORKERS, LABELS, ITERATIONS = 10**6, 10**7, 20


def buy_in_one_round(net):
    workers, points = net.rng.integers(WORKERS, size=LABELS), net.draw(LABELS)
    started = time.perf_counter()
    net.label(workers, points)
    net.report(seconds=time.perf_counter() - started)


def through_the_ledger():
    given = {"protocols": buy_in_one_round, "settings": {"world.workers": WORKERS}}
    runs = [pacwire.run("experts", backend="inprocess", **given).results[0] for _ in range(2)]
    assert runs[0].cost.labels == LABELS
    return min(result.details["seconds"] for result in runs)


def ours(frame):
    """From a DataFrame to labels, as crowd-kit's fit_predict is."""
    codes, names = zip(*(pd.factorize(frame[c]) for c in ("task", "worker", "label")), strict=True)
    fit = dawid_skene(
        Answers(*codes, *map(len, names)), pooled=False, iterations=ITERATIONS, tolerance=0
    )
    return pd.Series(names[2][fit.beliefs.argmax(axis=1)], names[0])


def million_labels(classes):
    rng = np.random.default_rng(0)
    task = np.arange(10**6) // 5
    truth = rng.integers(classes, size=200_000)
    worker = (rng.integers(2000, size=200_000)[task] + np.arange(10**6) % 5 * 37) % 2000
    right = rng.random(10**6) < rng.uniform(0.4, 0.9, 2000)[worker]
    label = np.where(right, truth[task], rng.integers(classes, size=10**6))
    return pd.DataFrame({"task": task, "worker": worker, "label": label})


def against_crowd_kit(classes):
    from crowdkit.aggregation import DawidSkene

    frame = million_labels(classes)
    found = []
    theirs = fastest(lambda: found.append(DawidSkene(ITERATIONS, -np.inf).fit_predict(frame)), 1)
    own = fastest(lambda: ours(frame))
    same = ours(frame).sort_index() == found[0].sort_index()
    print(
        f"Dawid-Skene, {classes} classes: {own:.2f} s against {theirs:.1f} s, "
        f"{theirs / own:.0f}× faster; {same.mean():.2%} of the labels agree"
    )
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := f"{folder}/labels.csv", index=False)
        command = [sys.executable, "-m", "pacwire", "aggregate", path]
        seconds, memory, _ = min(whole_command(command) for _ in range(2))
    print(f"  all of aggregate: {seconds:.1f} s, {seconds / theirs:.2f}× that fit, {memory:.2f} GB")


if __name__ == "__main__":
    memory, seconds = peak_gb(through_the_ledger)
    rows = np.random.default_rng(0).integers([[WORKERS], [2**32]], size=(2, LABELS))
    bare = fastest(lambda: chance(1, *rows) < 0.4)
    print(
        f"ten million labels: {memory:.2f} GB, {seconds:.2f} s, {seconds / bare:.1f}× bare hashing"
    )
    for classes in 2, 5:
        against_crowd_kit(classes)
