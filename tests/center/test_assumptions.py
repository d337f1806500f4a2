"""No guarantee fails in silence."""

import pytest
from helpers import once

import pacwire
from pacwire.protocol import Cost
from pacwire.trials.prepare import prepare

PROVED = {"options.sizes": "proved", "world.experts": 0}
COARSE = PROVED | {"epsilon": 0.005, "world.bits": 7, "world.workers": 300, "world.noise": 0.2}
NARROW = PROVED | {"options.active": True, "world.noise": 0.3}


@pytest.mark.parametrize(
    ("protocol", "settings"),
    [
        ("three-step", COARSE),
        ("self-keyed", COARSE),
        ("self-keyed", NARROW | {"epsilon": 1e-9}),
        ("self-keyed", NARROW | {"epsilon": 3e-5, "world.bits": 16}),
        ("random-worker", COARSE | {"world.workers": 2}),
    ],
)
def test_proved_sizes_are_refused_where_repeated_answers_would_break_them(protocol, settings):
    with pytest.raises(pacwire.InputError, match="A repeated answer adds nothing"):
        prepare("experts", protocol, settings)


@pytest.mark.parametrize(
    ("scenario", "protocol", "settings", "warning"),
    [
        ("labelers", "good-labelers", {"world.bits": 4}, "repeated answer"),
        ("labelers", "good-labelers", {"world.noise": 0.1}, "the others at least 4ε"),
        ("experts", "self-keyed", {"world.bits": 12}, "repeated answer"),
        ("top-k", "three-step", {"options.sizes": "proved"}, "not proved"),
        ("intervals", "send-all", {"world.adversaries": 1}, "does not cover adversaries"),
        ("intervals", "boosting", {"world.adversaries": 1}, "does not cover adversaries"),
        ("liars", "robust", {"options.adversaries": 1}, "more adversaries"),
        ("rivals", "send-all", {}, "one hypothesis that is accurate for every player"),
        ("blocks", "boosting", {"options.rounds": 2}, "does not cover your options.rounds"),
        ("intervals", "agnostic-boosting", {"options.rounds": 2}, "fewer rounds"),
    ],
)
def test_a_broken_assumption_is_named_before_the_run(scenario, protocol, settings, warning):
    [note] = prepare(scenario, protocol, settings).header.notes
    assert warning in note


@pytest.mark.parametrize("name", sorted(set(pacwire.scenarios()) - {"rivals", "long-servedio"}))
def test_a_bundled_scenario_breaks_no_assumption_of_its_protocols(name):
    prepared = prepare(name)
    assert not [note for note in prepared.header.notes if note.split(":")[0] in prepared.protocols]


@pytest.mark.parametrize(
    ("scenario", "protocol", "settings"),
    [
        ("intervals", "boosting", {"options.per_round": 1, "epsilon": 0.05, "world.players": 2}),
        ("blocks", "centralized", {"options.max_rounds": 1}),
        ("blocks", "personalized", {"options.max_passes": 1}),
    ],
)
def test_a_protocol_says_that_it_ran_out(scenario, protocol, settings):
    assert "ran out" in once(scenario, protocol, settings).notes[0]
    assert once(scenario, protocol, {"epsilon": 0.05}).notes == []


def test_unknown_rates_need_no_other_setting():
    options = prepare("experts", "three-step", {"options.known_rates": False}).world.setting.options
    assert (options.selector, options.votes) == ("successive-elimination", "unknown")


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"world.experts": 0, "world.noise": 0.4999}, "crowd-too-small"),
        ({"world.experts": 0, "world.noise": 0.499}, "crowd-too-small"),
        ({"options.slack": 0.0001}, "crowd-too-small"),
        ({"options.slack": 0.0001, "options.votes": "lead", "options.budget": 99}, "budget-spent"),
    ],
)
def test_a_hopeless_trial_ends_before_it_draws(settings, status):
    result = once("experts", "three-step", settings)
    assert (result.status, result.cost) == (status, Cost())
