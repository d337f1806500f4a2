"""The default method on simulated independent crowds: python benchmarks/crowd_simulated.py [N].

It compares the default with the better of majority vote and Dawid-Skene, and its expected accuracy
with its real one, on N crowds. Figures are in percentage points.
"""

import sys

import numpy as np
import pandas as pd

from pacwire.labels.inference import infer_labels
from pacwire.labels.next_batch import plan_batch
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.dawid_skene import dawid_skene, vote_shares


def simulate(seed):
    """2 to 5 classes, a commonest class of 50 to 95%, 0 to 3 experts, and 2 to 9 answers a task."""
    rng = np.random.default_rng([seed, 2])
    classes, experts = int(rng.integers(2, 6)), rng.integers(0, 4)
    tasks = int(rng.choice([300, 600, 1000, 2000]))
    usual = rng.uniform(0.6, 0.85)
    others = rng.uniform(usual - 0.05, usual + 0.1, rng.choice([4, 6, 10, 30, 100]))
    accuracy = np.append(rng.uniform(0.93, 0.99, experts), others)
    commonest = rng.uniform(0.5, 0.95)
    prior = np.append(commonest, (1 - commonest) * rng.dirichlet(np.full(classes - 1, 5)))
    truth = rng.choice(classes, tasks, p=rng.permutation(prior))

    each = min(rng.choice([2, 3, 4, 5, 7, 9]), len(accuracy))
    task = np.arange(tasks).repeat(each)
    worker = np.sort(rng.random((tasks, len(accuracy))).argsort()[:, :each]).ravel()
    is_wrong = rng.random(len(task)) > accuracy[worker]
    label = (truth[task] + is_wrong * rng.integers(1, classes, len(task))) % classes
    return Answers(task, worker, label, tasks, len(accuracy), classes), truth


def measure(seed):
    answers, truth = simulate(seed)
    no_gold = np.full(answers.tasks, NO_LABEL)
    rivals = vote_shares(answers), dawid_skene(answers, pooled=False).beliefs
    best_rival = max((answers.decide(beliefs, no_gold) == truth).mean() for beliefs in rivals)
    inferred = infer_labels(answers, no_gold)
    accuracy = (inferred.labels == truth).mean()
    expected = plan_batch(inferred, questions_per_task=1, new_items=0, budget=0).now["accuracy"]
    return {
        "lead": 100 * (accuracy - best_rival),
        "expected minus real": np.nan if expected is None else 100 * (expected - accuracy),
    }


if __name__ == "__main__":
    crowds = pd.DataFrame(map(measure, range(int(sys.argv[1]) if sys.argv[1:] else 500)))
    lead, error = crowds["lead"].round(6), crowds["expected minus real"]
    print(f"Lead over the better rival: mean {lead.mean():.1f}, worst {lead.min():.1f}")
    print(f"Crowds more than 1.5 points behind: {(lead < -1.5).sum():,} of {len(crowds):,}")
    print(f"Expected minus real accuracy: mean {error.mean():.1f}, size {error.abs().mean():.1f}")
    print(f"Crowds with no expected accuracy: {error.isna().sum():,}")
