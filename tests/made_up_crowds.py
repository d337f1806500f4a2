"""Crowds with known workers and known true labels."""

import numpy as np
import pandas as pd


def crowd(accuracies, tasks, classes=2, *, seed=0, shared=0.0, prior=None):
    """On a share `shared` of the tasks, everybody takes a wrong class for the true one."""
    rng = np.random.default_rng(seed)
    task, worker = np.indices((tasks, len(accuracies))).reshape(2, -1)
    truth = rng.choice(classes, tasks, p=prior)
    seen = (truth + (rng.random(tasks) < shared)) % classes
    wrong = rng.random(len(task)) > np.array(accuracies)[worker]
    label = (seen[task] + wrong * rng.integers(1, classes, len(task))) % classes
    answers = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return answers, pd.DataFrame({"task": range(tasks), "label": truth})


def crowd_with_hard_tasks(workers, tasks, *, seed=0):
    """Two classes. Each task has its own error rate, so the workers err on the same tasks."""
    rng = np.random.default_rng(seed)
    task, worker = np.indices((tasks, workers)).reshape(2, -1)
    truth = rng.integers(2, size=tasks)
    label = truth[task] ^ (rng.random(len(task)) < rng.beta(1, 3, tasks)[task])
    answers = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return answers, pd.DataFrame({"task": range(tasks), "label": truth})


def thinned(answers, each, seed=0):
    """Keep this many random answers to each task."""
    return answers.sample(frac=1, random_state=seed).groupby("task").head(each)


def skewed(classes, commonest):
    return [commonest] + [(1 - commonest) / (classes - 1)] * (classes - 1)
