"""A whole labelling job on handwritten digits, with the true labels playing the expert.

The only other annotator is a model, which the job trains on the expert's answers as they come.
"""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits

import pacwire

pixels, truth = load_digits(return_X_y=True, as_frame=True)
items = pixels.rename_axis("task").reset_index()


def ask_the_expert(order):
    answers = pd.read_csv(order.file)
    answers["label"] = answers["task"].map(truth)
    answers.to_csv(order.file, index=False)
    return order.file


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "digits"
    job = pacwire.label(path, items=items, epsilon=0.05, seed=0)
    while job.status == "waiting":
        job = pacwire.label(path, answers=[ask_the_expert(order) for order in job.orders])

    labels = pd.read_csv(job.labels, index_col="task")["label"]
    print(job.statement)
    print(f"The expert labelled {job.spent['expert'].answers:,} of the {len(items):,} digits.")
    print(f"In fact, {(labels != truth[labels.index]).sum()} labels are wrong.")
