"""Finished work is never lost, repeated or mistaken for other work."""

import importlib
import json
import subprocess
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from helpers import PACWIRE, SAMPLES, TINY, start, wait_for
from sklearn.neighbors import KNeighborsClassifier

import pacwire
from pacwire.protocol import Cost
from pacwire.trials.prepare import prepare

# It logs each trial, and stalls at the fourth while a file says so.
LOGGING = """
import time
from pathlib import Path

def run(net):
    log = Path(net.setting.options.custom["log"])
    with log.open("a") as file:
        print(net.setting.epsilon, net.rng.integers(10**9), file=file)
    while log.with_suffix(".stall").exists() and len(log.read_text().splitlines()) == 4:
        time.sleep(0.05)
    if net.setting.epsilon == 0.4:
        raise ValueError("too coarse")
"""


def sweep(out, epsilons=(0.1, 0.2), **options):
    options = {"protocols": ["local", "personalized"], "backend": "inprocess"} | options
    return pacwire.sweep(TINY, {"epsilon": epsilons}, out=out, **options)


def timeless(found):
    frame = found.frame().drop(columns="seconds")
    return frame.sort_values(["epsilon", "protocol", "seed"], ignore_index=True)


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("trials/*.json")}


@pytest.fixture
def logged(tmp_path):
    (tmp_path / "mine.py").write_text(LOGGING)
    settings = {"options.custom.log": str(tmp_path / "log")}
    return {"protocols": f"{tmp_path / 'mine.py'}:run", "settings": settings}


def command(logged, out, trials):
    own = ["--protocol", logged["protocols"], "--backend", "inprocess", "--trials", str(trials)]
    log = "options.custom.log=" + json.dumps(logged["settings"]["options.custom.log"])
    return [
        *PACWIRE,
        "sweep",
        "blocks",
        "--vary",
        "epsilon=0.1,0.2",
        "--set",
        log,
        *own,
        "--out",
        out,
    ]


@pytest.mark.slow
def test_a_killed_sweep_resumes_and_repeats_no_finished_trial(logged, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    (stall := tmp_path / "log.stall").touch()
    first = start(command(logged, out, 3))
    wait_for(lambda: log.exists() and len(log.read_text().splitlines()) == 4)
    first.kill()
    first.wait()
    stall.unlink()
    assert len(finished := stamps(out)) == 3
    subprocess.run(command(logged, out, 3), check=True, capture_output=True)
    assert finished.items() <= stamps(out).items()
    lines = log.read_text().splitlines()
    assert (len(lines), len(set(lines))) == (7, 6)  # only the trial that was cut ran twice
    whole = pacwire.sweep(
        "blocks", {"epsilon": [0.1, 0.2]}, trials=3, backend="inprocess", **logged
    )
    assert timeless(pacwire.load(out)).equals(timeless(whole))


@pytest.mark.slow
def test_two_sweeps_share_a_folder(logged, tmp_path):
    both = [start(command(logged, tmp_path / "out", 40), stdout=subprocess.DEVNULL) for _ in "ab"]
    assert [each.wait() for each in both] == [0, 0]
    stored = pacwire.load(tmp_path / "out")
    assert (len(stored.frame()), stored.notes) == (80, [])
    assert len(list((tmp_path / "out" / "trials").iterdir())) == 80


def test_a_larger_grid_runs_only_what_is_new(tmp_path):
    sweep(tmp_path, protocols="local")
    before = stamps(tmp_path)
    larger = sweep(tmp_path, (0.05, 0.1, 0.2), trials=2)
    assert before.items() < stamps(tmp_path).items()
    assert larger.notes == [f"Reused 2 of 12 trials from {tmp_path}."]
    assert timeless(larger).equals(timeless(sweep(None, (0.05, 0.1, 0.2), trials=2)))


def test_changed_code_runs_again_and_the_old_results_stay(logged, tmp_path):
    sweep(tmp_path / "out", **logged)
    (tmp_path / "mine.py").write_text(LOGGING + "    net.report(changed=True)\n")
    again = sweep(tmp_path / "out", **logged)
    assert again.notes == []
    assert again.comparisons[0].results[0].details["changed"]
    assert pacwire.load(tmp_path / "out").frame()["protocol"].nunique() == 2


def test_changed_input_runs_again(tmp_path):
    lines, labels = (SAMPLES / "labels.csv").read_text().splitlines(), tmp_path / "labels.csv"
    scenario = {"protocols": ["all-labels"], "world": {"kind": "recorded", "path": str(labels)}}
    for count in 200, 300:
        labels.write_text("\n".join(lines[: count + 1]))
        found = pacwire.sweep(scenario, out=tmp_path / "out", backend="inprocess")
        assert found.frame()["labels"].tolist() == [count]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:50],
        lambda text: "[]",
        lambda text: text.replace('"rounds": ', '"rounds": 1'),
    ],
)
def test_a_damaged_file_is_named_and_run_again(tmp_path, damage):
    whole = sweep(tmp_path, protocols="personalized")
    victim = min(stamps(tmp_path))
    victim.write_text(damage(victim.read_text()))
    assert victim.name in pacwire.load(tmp_path).notes[0]
    assert victim.name in sweep(tmp_path, protocols="personalized").notes[1]
    assert timeless(pacwire.load(tmp_path)).equals(timeless(whole))


def test_a_failed_trial_is_recorded_and_the_rest_go_on(logged, tmp_path):
    sweep(tmp_path / "out", (0.4, 0.5), **logged)
    failed, fine = (each.results[0] for each in pacwire.load(tmp_path / "out").comparisons)
    assert (failed.status, failed.success) == ("failed", False)
    assert "too coarse" in failed.notes[0]
    assert fine.status != "failed"


def test_results_go_to_a_uri_and_come_back_whole(tmp_path):
    found = sweep((tmp_path / "new folder").as_uri())
    kept = pacwire.load(tmp_path / "new folder")
    assert kept.comparisons[0].results == found.comparisons[0].results
    kept.to_csv(tmp_path / "all.csv")
    assert pd.read_csv(tmp_path / "all.csv")["total_bits"].equals(found.frame()["total_bits"])


def test_a_later_format_is_refused_and_left_alone(tmp_path):
    sweep(tmp_path)
    (path := min(stamps(tmp_path))).write_text('{"format": 99}')
    with pytest.raises(pacwire.InputError, match="needs a later pacwire"):
        sweep(tmp_path)
    assert path.read_text() == '{"format": 99}'


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--vary", "epsilom=0.1,0.2"], "epsilon"),
        (["--vary", "epsilon=0.1,2"], "epsilon"),
        (["--vary", "epsilon="], "list of values"),
        (["--vary", "epsilon=0.1", "--vary", "epsilon=0.2"], "twice"),
        (["--unit", "total_bit"], "total_bits"),
        (["--out", "nowhere://bucket"], "nowhere"),
        (["--out", __file__], "test_sweeps.py"),
        (["--trials", "100000"], "limit"),
    ],
)
def test_bad_input_is_refused_before_any_work(refused, tmp_path, arguments, cause):
    assert cause in refused("sweep", "blocks", "--out", tmp_path, *arguments)


def report_number(net, number):
    net.report(number=number)


def closure(number):
    return lambda net: report_number(net, number)


@pytest.mark.parametrize("bind", [closure, lambda number: partial(report_number, number=number)])
def test_a_protocol_bound_to_other_values_runs_again(tmp_path, bind):
    for number, reused in (1, False), (2, False), (1, True):
        found = sweep(tmp_path, [0.1], protocols=[bind(number)])
        assert found.comparisons[0].results[0].details == {"number": number}
        assert bool(found.notes) == reused


def test_a_helper_edited_after_its_import_is_not_stored_as_new(tmp_path):
    (tmp_path / "mine.py").write_text("import edited_helper\ndef run(net): pass")
    (tmp_path / "edited_helper.py").write_text("N = 1")
    sweep(tmp_path / "out", protocols=f"{tmp_path / 'mine.py'}:run")
    (tmp_path / "edited_helper.py").write_text("N = 2")
    with pytest.raises(pacwire.InputError, match="changed after it was imported"):
        sweep(tmp_path / "out", protocols=f"{tmp_path / 'mine.py'}:run")


def test_learners_that_print_alike_are_different_points():
    learners = [
        KNeighborsClassifier(metric_params={"w": [1.0] * 63 + [last]}) for last in (1.0, 9.0)
    ]
    points = {
        prepare("digits", "send-all", {"world.learner": each}).header.point for each in learners
    }
    assert len(points) == 2


def test_a_crashed_trial_does_not_make_its_protocol_look_cheap():
    [found] = pacwire.sweep(
        TINY, protocols=["local", "send-all"], trials=10, backend="inprocess"
    ).comparisons
    found.results[-1] = replace(found.results[-1], status="failed", success=False, cost=Cost())
    assert found.to_dict()["verdicts"] == ["send-all ties with local: it drew as many examples."]


def test_sentences_follow_the_unit_and_name_an_easier_aim(cli, tmp_path):
    where = ["--backend", "inprocess", "--set", "world.points=30", "--out", tmp_path]
    assert "loses to local" in cli("sweep", "blocks", "--unit", "total_bits", *where)[1]
    out = cli("sweep", "blocks", "--vary", "epsilon=0.1,0.2", "--protocol", "boosting", *where)[1]
    assert "not on the worst player: boosting" in out


def test_editing_a_users_learner_changes_the_key_of_its_trials(tmp_path, monkeypatch):
    source = "from sklearn.dummy import DummyClassifier\nclass Mine(DummyClassifier): N = "
    monkeypatch.syspath_prepend(tmp_path)
    codes = []
    for number in 1, 1, 20:
        (tmp_path / "edited_learner.py").write_text(f"{source}{number}")
        importlib.invalidate_caches()
        module = importlib.reload(importlib.import_module("edited_learner"))
        codes.append(prepare("digits", "send-all", {"world.learner": module.Mine()}).code)
    assert codes[0] == codes[1] != codes[2]
