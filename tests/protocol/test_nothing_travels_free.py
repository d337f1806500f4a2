"""Whatever two parties or two trials can both reach is frozen, copied or watched."""

import copy
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, TINY, mean, once, trials
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.neighbors import KNeighborsClassifier

import pacwire
from pacwire import ProtocolError
from pacwire.learning import Sample
from pacwire.learning.hypotheses import Constant
from pacwire.protocol import Player, Shared, message
from pacwire.protocol.collaborative import board
from pacwire.protocol.frozen import state_digest
from pacwire.reporting.findings import findings
from pacwire.trials.prepare import prepare

GOLD = pd.read_csv(SAMPLES / "truth.csv").head(20)
RECORDED = {"world": {"kind": "recorded", "path": SAMPLES / "labels.csv", "gold": GOLD}}
CUSTOM = {"options.custom": {"sizes": [1, {"deep": [2]}], "count": 3}}


PLACEMENTS = [("inprocess", 1), ("inprocess", 3), ("ray", 2)]
PLACEMENTS += [pytest.param(("ray", 3), marks=pytest.mark.slow)]


@pytest.fixture(params=PLACEMENTS, ids=str)
def play(request):
    backend, hosts = request.param
    if backend == "ray":
        request.getfixturevalue("ray_cluster")
    return lambda scenario, protocol: once(scenario, protocol, CUSTOM, backend=backend, hosts=hosts)


@dataclass
class Model:
    answer: bool = False
    seen: list = field(default_factory=list)
    weights: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @cached_property
    def doubled(self):
        return 2 * self.weights

    def predict(self, points):
        return np.full(len(points), self.answer)


def blank(setting):
    return Model()


def extended(setting, model):
    model.seen.append(1)
    return model


@message
class Scribble:
    model: Shared[Model]

    def answer(self, me: Player) -> None:
        if me.id == 1:
            me.read(self.model).seen.append(me.draw(5))


@message
class Look:
    model: Shared[Model]

    def answer(self, me: Player) -> None:
        me.memory["model"] = me.read(self.model)
        me.keep(Constant(me.read(self.model).doubled.any()))


def scribble_later(me):
    me.memory["model"].weights[0] += 1


def in_a_handler(net):
    net.broadcast(Scribble(net.share(blank)))


def through_a_kept_reference(net):
    net.broadcast(Look(net.share(blank)))
    net.locally(scribble_later)


def in_a_shared_function(net):
    net.broadcast(Look(net.share(extended, net.share(blank))))


def despite_the_error(net):
    with suppress(ProtocolError):
        in_a_handler(net)


def pool_in_the_options(me):
    me.setting.options.custom["sizes"][1]["deep"].append(me.draw(5))


def reorder_the_class(me):
    me.setting.hypotheses.members.reverse()


CHANGES = [
    (TINY, in_a_handler, "a player changed the shared value that blank made"),
    (TINY, through_a_kept_reference, "a player changed the shared value that blank made"),
    (TINY, despite_the_error, "a player changed the shared value that blank made"),
    (TINY, in_a_shared_function, "function extended changed the shared value that blank made"),
    (TINY, lambda net: net.locally(pool_in_the_options), "options.custom.sizes.deep cannot"),
    (TINY, lambda net: net.setting.options.custom.update(count=6), "options.custom cannot"),
    ("rivals", lambda net: net.locally(reorder_the_class), "setting.hypotheses was changed"),
    (RECORDED, lambda net: net.setting.gold.fill(0), "read-only.*setting.gold"),
    (RECORDED, lambda net: net.rng.shuffle(net.setting.offers.worker), "setting.offers.worker"),
]


@pytest.mark.parametrize("hosts", [1, 3])
@pytest.mark.parametrize(("scenario", "protocol", "named"), CHANGES)
def test_a_change_is_an_error_that_names_it(scenario, protocol, named, hosts):
    with pytest.raises(ProtocolError, match=named):
        once(scenario, protocol, CUSTOM, hosts=hosts)


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize(
    ("scenario", "protocol", "named"),
    [
        pytest.param(*case, marks=() if i in (0, 4, 7) else pytest.mark.slow)
        for i, case in enumerate(CHANGES)
    ],
)
def test_it_is_the_same_error_on_ray(scenario, protocol, named):
    with pytest.raises(ProtocolError, match=named):
        once(scenario, protocol, CUSTOM, backend="ray", hosts=2)


def read_and_copy(net):
    net.broadcast(Look(net.share(blank)))
    own = copy.deepcopy(net.setting.options.custom)
    own["sizes"].append(net.setting.options.custom.setdefault("count", 9))
    net.report(sizes=own["sizes"])


def test_a_cache_and_a_copy_are_no_change(play):
    assert play(TINY, read_and_copy).details == {"sizes": [1, {"deep": [2]}, 3]}


def train_at_the_center(net):
    handle = net.share(blank)
    net.read(handle).answer = True
    return handle


def test_a_handle_is_scored_as_the_players_would_compute_it(play):
    result = play(TINY, train_at_the_center)
    assert not result.classifiers[0].answer
    assert "changed its copy of the shared value that blank made" in result.notes[0]


def by_chance(setting):
    return Constant(np.random.rand() < 0.5)


def test_a_shared_function_with_chance_of_its_own_earns_a_note():
    assert "global random generator" in once(TINY, lambda net: net.share(by_chance)).notes[0]


def reachable(value):
    """Every list, dict, array and plain object behind public names."""
    if isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, list | tuple):
        parts = enumerate(value[:2])
    elif isinstance(value, np.ndarray) or not hasattr(value, "__dict__") or callable(value):
        parts = ()
    else:
        named = vars(value) | (getattr(value, "model_extra", None) or {})
        parts = [(name, each) for name, each in named.items() if not name.startswith("_")]
    if isinstance(value, dict | list | np.ndarray) or hasattr(value, "__dict__"):
        yield value
    for _, each in parts:
        yield from reachable(each)


def spoil(roots, place):
    targets = list(reachable(roots))
    target = targets[place % len(targets)]
    if isinstance(target, np.ndarray):
        target[...] = target + 1
    elif isinstance(target, list):
        target.append(0)
    elif isinstance(target, dict):
        target["spoilt"] = 0
    else:
        target.spoilt = 0


@message
class Spoil:
    model: Shared[Model]
    place: int

    def answer(self, me: Player) -> None:
        spoil((me.setting, me.read(self.model)), self.place)


def spoiler(net, place, at_players):
    if at_players:
        net.broadcast(Spoil(net.share(blank), place), to=[0])
    else:
        spoil(net.setting, place)
        return np.zeros(net.setting.tasks, int) if hasattr(net.setting, "tasks") else None
    return None


SCENES = [
    ("rivals", "send-all", True),
    ("rivals", "send-all", False),
    ("long-servedio", "send-all", True),
    ("experts", "random-worker", False),
    (RECORDED, "fixed-redundancy", False),
]


@given(st.sampled_from(SCENES), st.integers(0, 100))
def test_whatever_a_protocol_can_reach_it_cannot_change(scene, place):
    scenario, bystander, at_players = scene
    spoiling = partial(spoiler, place=place, at_players=at_players)
    prepared = prepare(scenario, [spoiling, bystander], CUSTOM | {"epsilon": 0.5})
    before = state_digest(prepared.protocols[bystander].setting)
    with pytest.raises(ProtocolError, match=r"changed|FrozenInstanceError|Instance is frozen"):
        prepared.play("custom", 0)
    assert state_digest(prepared.protocols[bystander].setting) == before


@pytest.mark.parametrize(
    ("scenario", "protocols", "settings"),
    [
        ("intervals", "personalized centralized robust personalized-boosting", {}),
        ("intervals", "agnostic-boosting", {"options.projection": "exact"}),
        ("intervals", "agnostic-boosting boosting", {"options.step": "adaptive"}),
        ("digits", "personalized", {"world.learner": KNeighborsClassifier(algorithm="kd_tree")}),
    ],
)
def test_bundled_protocols_change_no_shared_value(monkeypatch, scenario, protocols, settings):
    monkeypatch.setattr(board, "is_bundled_function", lambda function: False)
    results = trials(scenario, protocols.split(), 1, {"epsilon": 0.1} | settings, hosts=2)
    assert [note for result in results for note in result.notes if "changed" in note] == []


def draw_in_a_window(net):
    net.draw(2000, range(2**22))


def test_a_window_is_charged_for_the_draws_that_it_rejects():
    results = trials("experts", draw_in_a_window, 10, {"limits.draws": 10_000})
    assert mean(results, "examples_drawn") == approx(2000 * 2**10, rel=0.03)
    assert len({result.cost.examples_drawn for result in results}) == 10


def test_a_recorded_crowds_gold_is_charged():
    assert once(RECORDED, "fixed-redundancy").cost.golden_queries == 20


def all_gold(net):
    points = net.draw(20_000)
    return net.setting.hypotheses.fit(Sample(points, net.golden(points)))


def test_golden_queries_are_never_a_saving():
    vary = {"epsilon": [0.01, 0.02]}
    protocols = ["random-worker", all_gold]
    found = pacwire.sweep("experts", vary, protocols=protocols, backend="inprocess")
    [verdict] = found.comparisons[0].to_dict()["verdicts"]
    assert "is not ranked against random-worker" in verdict
    assert "20,000 golden queries" in verdict
    assert not [sentence for sentence in findings(found) if "all_gold won" in sentence]


def test_run_and_sweep_average_the_same_trials(cli, tmp_path):
    shared = (
        "experts --protocol self-keyed --set options.budget=7000 --trials 20 --backend inprocess"
    )
    ran, swept = (cli(c, *shared.split(), "--out", tmp_path)[1] for c in ("run", "sweep"))
    whole = [r for r in pacwire.load(tmp_path).comparisons[0].results if r.status == "ok"]
    assert 0 < len(whole) < 20
    assert f"{mean(whole, 'labels'):,.0f}" in set(ran.split()) & set(swept.split())
    assert "mean" not in ran.splitlines()[0]
