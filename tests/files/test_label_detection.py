"""Telling tasks from workers, workers from metadata, and a header from a row of answers."""

import json

import numpy as np
import pandas as pd
import pytest
from files.label_samples import saved, triples

from pacwire.errors import InputError
from pacwire.files.crowd.agreement import agreement_within
from pacwire.files.crowd.label_file import read_labels
from pacwire.files.crowd.options import LabelOptions


def crowd(seed=0, tasks=40, workers=3, classes=("elm", "oak", "ash"), accuracy=0.8):
    """A row for each task and a column for each worker."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(len(classes), size=(tasks, 1))
    guesses = rng.integers(len(classes), size=(tasks, workers))
    labels = np.where(rng.random((tasks, workers)) < accuracy, truth, guesses)
    names = [f"p{task}" for task in range(tasks)]
    return pd.DataFrame(np.array(classes)[labels], names).add_prefix("m")


def answers_of(wide):
    return {(*ids, label) for ids, label in wide.stack().items() if label}


def counts(file):
    return len(file.tasks), len(file.workers), len(file.answers)


@pytest.fixture
def read(tmp_path):
    return lambda text, **options: read_labels(
        saved(tmp_path, "a.txt", text), LabelOptions(**options)
    )


def test_agreement_equals_kappa_worked_out_by_hand():
    # Pairs agree in two tasks of three. By chance they would in one of two.
    assert agreement_within(np.repeat([0, 1, 2], 2), np.array(list("aabbab"))) == pytest.approx(
        1 / 3
    )


TRANSPOSED = {
    "JSON keyed by worker": lambda wide: json.dumps(wide.to_dict()),
    "a row for each worker": lambda wide: wide.T.to_csv(),
    "worker first, no header": lambda wide: wide.T.stack().to_csv(header=False),
}


@pytest.mark.parametrize("shape", TRANSPOSED)
@pytest.mark.parametrize("seed", range(3))
def test_a_transposed_file_is_turned_round(read, shape, seed):
    wide = crowd(seed)
    file = read(TRANSPOSED[shape](wide))
    assert triples(file) == answers_of(wide)
    flags = file.notes[0].removesuffix(".").partition("If that is right, give ")[2].split()
    options = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    assert counts(read(TRANSPOSED[shape](wide), **options)) == (3, 40, 120)


def test_many_workers_on_a_few_tasks_are_left_as_they_are(read):
    wide = crowd(tasks=6, workers=40)
    for text in wide.to_csv(), json.dumps(wide.T.to_dict()):
        file = read(text)
        assert (triples(file), file.notes) == (answers_of(wide), [])


def test_where_agreement_cannot_tell_a_note_says_how_to_exchange_them(read):
    file = read(json.dumps(crowd(accuracy=0).to_dict()))
    assert counts(file) == (3, 40, 120)
    assert "--layout by-worker" in file.notes[0]


@pytest.mark.parametrize("tasks", [30, 600])
@pytest.mark.parametrize("workers", [2, 4])
def test_columns_of_texts_and_models_are_no_workers(read, tasks, workers):
    wide = crowd(tasks=tasks, workers=workers, classes=("1", "2"))
    rng = np.random.default_rng(0)
    replies = [f"reply {n}" for n in range(30)]
    metadata = {name: rng.choice(replies, tasks) for name in ("reply1", "reply2")}
    metadata |= {name: rng.choice(["big", "small", "old"], tasks) for name in ("left", "right")}
    file = read(wide.assign(**metadata).rename_axis("idx").to_csv())
    assert triples(file) == answers_of(wide)
    assert "Left out 'reply1', 'reply2', 'left', 'right'" in file.notes[0]


def test_sparse_workers_and_a_spammer_are_kept(read):
    wide = crowd(tasks=200, workers=40, classes=[f"c{n}" for n in range(30)])
    wide = wide.where(np.random.default_rng(0).random(wide.shape) < 0.08, "").assign(lazy="c0")
    assert triples(read(wide.to_csv())) == answers_of(wide)


@pytest.mark.parametrize("classes", [("elm", "oak"), ("0", "1")])
@pytest.mark.parametrize("workers", [3, 5])
@pytest.mark.parametrize("with_ids", [False, True])
def test_a_matrix_with_no_header_is_detected(read, classes, workers, with_ids):
    file = read(crowd(workers=workers, classes=classes).to_csv(header=False, index=with_ids))
    assert counts(file) == (40, workers, 40 * workers)
    assert ("p0" in file.tasks) == with_ids


def test_a_first_row_that_could_be_names_or_answers_is_refused(read):
    text = "oak,elm,ash\n" + crowd().to_csv(header=False, index=False)
    with pytest.raises(InputError, match=r"--layout wide .* --layout matrix"):
        read(text)


@pytest.mark.parametrize("seed", range(3))
def test_triples_of_small_numbers_are_no_matrix(read, seed):
    wide = crowd(seed, tasks=5, classes=("0", "1", "2")).set_axis(range(5))
    text = wide.set_axis(range(3), axis=1).stack().to_csv(header=False)
    assert counts(read(text)) == (5, 3, 15)
