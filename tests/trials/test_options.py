"""Protocols declare their options, and a point is known by those that were set."""

import shutil

import pytest
from helpers import ROOT, TINY, once

import pacwire
from pacwire.center.registry import bundled, every_bundled, spec_of
from pacwire.protocol import ProtocolOptions
from pacwire.results import format_1
from pacwire.trials.options import default_options, defaults_of
from pacwire.trials.prepare import prepare
from pacwire.trials.scenario import WORLDS


class Stepping(ProtocolOptions):
    step: float = 0.5  # boosting has an option of this name too
    laps: int = 2


class Lapping(ProtocolOptions):
    laps: int = 3


@pacwire.register("stepper", options=Stepping)
def stepper(net):
    """Reports its options."""
    net.report(step=Stepping.of(net.setting).step, laps=net.setting.options.laps)


@pacwire.register("lapper", options=Lapping)
def lapper(net):
    net.report(laps=net.setting.options.laps, passes=net.setting.options.max_passes)


def notes(scenario, protocols, settings=None):
    return prepare(scenario, protocols, settings).header.notes


def test_a_users_options_are_typed_and_keep_their_own_defaults():
    settings = {"options.step": 0.25}
    found = pacwire.run(TINY, protocols=[stepper, lapper], settings=settings, backend="inprocess")
    details = {result.protocol: result.details for result in found.results}
    assert details == {"stepper": {"step": 0.25, "laps": 2}, "lapper": {"laps": 3, "passes": 20}}
    with pytest.raises(pacwire.InputError, match=r"options\.laps should be a valid integer"):
        once(TINY, stepper, {"options.laps": "two"})
    with pytest.raises(pacwire.InputError, match="Did you mean 'laps'"):
        once(TINY, stepper, {"options.lapz": 2})


def test_a_value_that_is_only_one_protocols_default_is_another_point():
    def point(settings):
        return prepare(TINY, [stepper, lapper], settings).header.point

    assert len({point({}), point({"options.laps": 2}), point({"options.laps": 3})}) == 3


def test_bundled_protocols_agree_on_what_a_name_means():
    defaults = {}
    for entry in every_bundled():
        for name, default in defaults_of(entry.options).items():
            assert defaults.setdefault(name, default) == default, name


def test_an_option_that_nobody_reads_earns_a_note(tmp_path):
    [note] = notes("blocks", "personalized", {"options.budget": 10})
    assert "options.budget" in note
    assert notes("experts", "self-keyed", {"options.budget": 10**6}) == []
    assert notes("blocks", ["local", "personalized"], {"options.test": "safe"}) == []
    assert notes("rivals", "local") == []
    (tmp_path / "mine.py").write_text("def run(net): net.setting.options.custom.get('count')")
    custom = {"options.custom.count": 1, "options.custom.cuont": 1}
    [note] = notes("blocks", f"{tmp_path / 'mine.py'}:run", custom)
    assert "options.custom.cuont" in note


def test_list_and_show_give_options_and_worlds(cli):
    [line] = [line for line in cli("list")[1].splitlines() if line.startswith("  centralized")]
    assert "max_rounds" in line
    assert "max_passes" not in line
    shown = cli("show", "robust")[1]
    assert all(word in shown for word in ("options.adversaries", "blocks", "a tenth"))


@pytest.mark.parametrize("stored", [None, "format-1-sweep"])
def test_a_new_option_splits_no_stored_point(tmp_path, monkeypatch, stored):
    def sweep():
        vary = {"epsilon": [0.1, 0.2]}
        return pacwire.sweep(TINY, vary, protocols="local", out=tmp_path, backend="inprocess")

    if stored:
        shutil.copytree(ROOT / "tests" / "stored" / stored, tmp_path, dirs_exist_ok=True)
    else:
        sweep()
    monkeypatch.setitem(bundled("collaborative"), "lapper", spec_of(lapper))
    again = sweep()
    assert again.comparisons[0].scenario["options"]["laps"] == 3
    assert bool(again.notes) == (not stored)  # reused, unless other code ran them
    assert pacwire.load(tmp_path).settings == [{"epsilon": 0.1}, {"epsilon": 0.2}]


def test_every_stored_point_of_format_1_is_the_one_that_its_scenario_gives_today():
    for comparison in pacwire.load(ROOT / "tests" / "stored" / "format-1").comparisons:
        if "path" not in comparison.scenario["world"]:
            assert prepare(comparison.scenario).header.point == comparison.point
    for kind, old in format_1.WORLDS.items():
        assert old.items() <= defaults_of(WORLDS[kind]).items()
    assert format_1.OPTIONS.items() <= default_options([], {}).items()


def test_a_point_does_not_depend_on_which_protocols_run():
    points = {prepare("unknown-rates", name).header.point for name in ("vote-all", "three-step")}
    assert len(points) == 1
