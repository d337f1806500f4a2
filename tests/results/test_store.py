"""Stored trials: reusing them, and opening those of every released format."""

import json
import shutil

import pytest
from helpers import ROOT, SAMPLES

import pacwire
from pacwire.trials.experiment import Experiment

STORED = ROOT / "tests" / "stored"
SITES = [SAMPLES / "sites.csv", "--label", "failed", "--player", "site", "--learner", "tree"]
COMMANDS = {
    "run": ["blocks", "--protocol", "local"],
    "tradeoff": [*SITES, "--protocol", "one-shot"],
    "collaborate": [*SITES, "--protocol", "local-doubling"],
    "crowdsource": [*SITES[:3], "--budget", 100, "--protocol", "repeated-labels"],
    "replay": [SAMPLES / "labels.csv", "--protocol", "fixed-redundancy"],
}


@pytest.fixture
def played(monkeypatch):
    """The protocol and seed of each trial that is really run."""
    calls = []
    play = Experiment.play

    def recording(self, name, seed, *run):
        calls.append((name, seed))
        return play(self, name, seed, *run)

    monkeypatch.setattr(Experiment, "play", recording)
    return calls


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_with_out_reuses_finished_trials(cli, played, tmp_path, command):
    line = [command, *COMMANDS[command], "--backend", "inprocess", "--out", tmp_path, "--json"]
    first = json.loads(cli(*line)[1])
    played.clear()
    _, out, err = cli(*line, "--trials", 2)
    assert {seed for _, seed in played} == {1}
    assert "Reused 1 of 2 trials" in err
    assert json.loads(out)["results"][0] == first["results"][0]


def test_a_reused_trial_still_gives_its_ledger_and_classifiers(played, tmp_path):
    given = {"protocols": "personalized", "backend": "inprocess", "out": tmp_path}
    [first], [again] = (pacwire.run("blocks", **given).results for _ in range(2))
    assert len(played) == 1
    assert again.ledger.by_round() == first.ledger.by_round()
    assert len(again.classifiers) == 64
    assert len(played) == 2


def test_a_rival_that_is_later_asked_for_is_reused_and_reported(played, tmp_path):
    given = {"label": "failed", "learner": "tree", "backend": "inprocess", "out": tmp_path}
    first = pacwire.tradeoff(SAMPLES / "sites.csv", protocols="local", **given)
    assert pacwire.load(tmp_path).comparisons == [first]
    pacwire.tradeoff(SAMPLES / "sites.csv", protocols="send-all", **given)
    [stored] = pacwire.load(tmp_path).comparisons
    assert len(played) == 2
    assert ({r.protocol for r in stored.results}, stored.rivals) == ({"local", "send-all"}, [])


def holds(whole, part):
    """Whether every value in `part` is in `whole`, at the same place."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-tables", "format-3"])
def test_each_format_opens_whole(name):
    written = [json.loads(path.read_text()) for path in (STORED / name).glob("trials/*.json")]
    stored = pacwire.load(STORED / name)
    documents = [comparison.to_dict() for comparison in stored.comparisons]
    read = [row for each in documents for row in each["results"] + each["rivals"]]
    assert (len(read), stored.notes) == (len(written), [])
    assert all(any(holds(row, each["result"]) for row in read) for each in written)
    assert not holds(read[0], read[0] | {"cost": read[0]["cost"] | {"rounds": -1}})
    is_old = name != "format-3"
    assert all((row["cost"]["link_bits"] is None) == is_old for row in read)
    assert all(("no link_bits" in " ".join(each["notes"])) == is_old for each in documents)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [None, "link_bits"])
@pytest.mark.parametrize("name", ["format-1", "format-2-tables"])
def test_a_report_on_old_results_says_that_they_have_no_link_bits(tmp_path, name, unit):
    shutil.copytree(STORED / name, tmp_path, dirs_exist_ok=True)
    pacwire.report(tmp_path, unit)
    assert "no link_bits" in (tmp_path / "report.html").read_text()
    assert all(
        not (each.advice or {}).get("protocol") for each in pacwire.load(tmp_path).comparisons
    )
