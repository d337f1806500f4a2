"""A job that is killed at any moment, or called twice at once, ends as if it had not been."""

import itertools
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit
from helpers import PACWIRE, start
from labelling_jobs import (
    CROWD,
    EXPERT,
    ITEMS,
    count_wrong,
    earlier_answers,
    fill,
    items,
    mock_judge,
    walk,
)

import pacwire
from pacwire.jobs.folder import lock

TERMS = {"items": items(), "epsilon": 0.1, "seed": 1}


def outputs(folder):
    files = [*folder.glob("orders/*.csv"), *folder.glob("labels*.csv")]
    return {path.name: path.read_bytes() for path in files}


@pytest.fixture
def snapshots(monkeypatch, tmp_path, folder):
    """Copies of the folder as a kill would leave it: at every write, and halfway through it."""
    taken = []
    numbers = itertools.count()

    def take():
        taken.append(Path(shutil.copytree(folder, tmp_path / f"killed-{next(numbers)}")))
        return taken[-1]

    def fsync(descriptor):
        take()
        journal = folder / "journal.jsonl"
        if journal.exists() and os.path.samestat(os.fstat(descriptor), journal.stat()):
            os.truncate(take() / journal.name, journal.stat().st_size - 9)

    def during(call):
        taken.clear()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            job = call(folder)
        return job, list(taken)

    return during


@pytest.mark.slow
def test_a_call_killed_at_any_write_gives_the_same_orders_when_repeated(folder, snapshots):
    arguments = TERMS | {"sources": [EXPERT, CROWD], "answers": earlier_answers(1)}
    kills = 0
    while True:
        job, copies = snapshots(lambda path, given=arguments: pacwire.label(path, **given))
        for copy in copies:
            again = pacwire.label(copy, **arguments)
            assert (again.spent, again.certificate) == (job.spent, job.certificate)
            assert outputs(copy) == outputs(folder)
        kills += len(copies)
        if job.status != "waiting":
            break
        arguments = {"answers": [fill(order) for order in job.orders]}
    assert kills >= 20


def test_a_damaged_journal_is_refused_and_left_as_it_is(folder):
    pacwire.label(folder, **TERMS)
    damaged = (folder / "journal.jsonl").read_bytes().replace(b'"plan"', b'"plam"')
    (folder / "journal.jsonl").write_bytes(damaged)
    with pytest.raises(pacwire.InputError, match="line 4, is damaged"):
        pacwire.label(folder)
    assert (folder / "journal.jsonl").read_bytes() == damaged


@pytest.mark.slow
def test_calls_at_once_take_turns(folder, tmp_path):
    def at_once(**arguments):
        calls = [
            threading.Thread(target=lambda: jobs.append(pacwire.label(folder, **arguments)))
            for _ in range(3)
        ]
        for call in calls:
            call.start()
        for call in calls:
            call.join()

    jobs = []
    at_once(**TERMS | {"seed": None, "answers": earlier_answers()})
    [order] = jobs[0].orders
    at_once(answers=fill(order))
    assert [job.batch for job in jobs] == [1, 1, 1, 2, 2, 2]
    assert {job.spent["expert"].answers for job in jobs[3:]} == {order.count}
    assert walk(folder, jobs[-1])[-1].status == "done"


def test_a_call_that_cannot_get_its_turn_changes_nothing(folder, monkeypatch):
    [order] = pacwire.label(folder, **TERMS).orders
    monkeypatch.setattr("pacwire.jobs.folder.SECONDS_TO_WAIT_FOR_LOCK", 0)
    with lock(folder), pytest.raises(pacwire.PacwireError, match="Another call"):
        pacwire.label(folder, answers=fill(order))
    assert pacwire.label(folder).money == 0


@pytest.mark.slow
def test_a_process_killed_while_it_asks_a_judge_loses_only_the_requests_under_way(tmp_path):
    items().to_csv(tmp_path / "items.csv", index=False)
    command = [*PACWIRE, "label", "job", "--items=items.csv", "--sources=sources.toml"]
    quiet = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    stops = {20: signal.SIGKILL, 70: signal.SIGINT, 140: signal.SIGKILL}

    def respond(task, tries):
        if how := stops.pop(len(judge.requests), None):
            process.send_signal(how)
        return "cat"

    with mock_judge(respond) as judge:
        sources = {"source": [EXPERT, judge.source(concurrency=1)]}
        (tmp_path / "sources.toml").write_text(tomlkit.dumps(sources))
        orders = []
        for _ in range(3):
            process = start(command, **quiet)
            assert process.wait(300) != 0
            orders.append(outputs(tmp_path / "job"))
        job = pacwire.label(tmp_path / "job")
    assert orders == [outputs(tmp_path / "job")] * 3
    assert job.spent["judge"].answers == ITEMS
    assert len(judge.requests) == ITEMS + 2  # Ctrl-C waits for the reply


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_accounts_hold_when_answers_come_in_any_order(folder, seed):
    rng = np.random.default_rng(seed)
    budget = [120, 250, 1000][seed % 3]
    job = pacwire.label(folder, **TERMS | {"seed": seed}, sources=[EXPERT, CROWD], budget=budget)
    written, given = {}, set()

    def give(rows, **others):
        given.update(zip(rows["task"], rows["worker"], strict=True))
        return pacwire.label(folder, answers=rows, **others)

    while job.status == "waiting":
        if job.batch not in written:
            written[job.batch] = pd.concat(map(fill, job.orders), ignore_index=True)
        some = written[rng.choice([job.batch, rng.choice(list(written))])]
        some = some.sample(frac=rng.choice([0.7, 1]), random_state=rng)
        job = give(some, close_batch=job.batch if rng.random() < 0.2 else None)
    job = give(pd.concat(written.values(), ignore_index=True))

    by_expert = sum(worker == "expert" for _, worker in given)
    assert job.money == pytest.approx(2 * by_expert + 0.03 * (len(given) - by_expert))
    assert job.money <= budget
    assert job.answers["received"] == len(given)
    assert job.status == "waiting" or count_wrong(job) <= job.certificate.at_most_wrong
