"""What a site lets out under --no-rows and --privacy, and the accounting of its budget."""

import json
import math
import re
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.typing import NDArray
from pytest import approx
from scipy.optimize import minimize_scalar
from scipy.stats import kstest

import pacwire
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.hypotheses import Constant
from pacwire.players.privacy import PrivacyAccount
from pacwire.players.spending_record import record_path
from pacwire.protocol import CodedRows, GaussianSum, Halt, Player, Released, Shared, message
from pacwire.protocol.privacy import accountant
from pacwire.protocol.privacy.mechanisms import UNITS_PER_CLIP, exact_sums
from pacwire.protocol.privacy.rules import Privacy
from pacwire.results.site_table import disclosure_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.random((300, 3)).round(4), columns=["a", "b", "c"])
TABLE = TABLE.assign(y=np.where(TABLE.a > 0.5, "yes", "no"), site=np.arange(300) % 3)
SCHEMA = """[columns]
a = { low = 0, high = 1 }
b = { low = 0, high = 1 }
c = { low = 0, high = 1 }
y = { levels = ["no", "yes"] }
"""


def run(protocol, **given):
    how = {"label": "y", "player": "site", "backend": "inprocess", "rivals": False}
    return pacwire.tradeoff(TABLE, protocols=protocol, **{"learner": "tree"} | how | given)


@pytest.fixture
def private(tmp_path):
    (schema := tmp_path / "schema.toml").write_text(SCHEMA)
    return lambda protocol, **given: run(protocol, privacy=1, schema=schema, **given).results[0]


@message
class Nested:
    rows: tuple[Sample, ...]


@message
class Anything:
    """Each request fills one field, and leaves the others empty."""

    array: NDArray[np.float64]
    numbers: tuple[float, ...]
    data: bytes


@message
class Coded:
    rows: CodedRows


@message
class Model:
    h: Hypothesis


@message
class SendNested:
    def answer(self, me: Player) -> Nested:
        return Nested((me.own_rows()[:1],))


@message
class SendCoded:
    def answer(self, me: Player) -> Coded:
        return Coded(CodedRows(0, b"anything"))


@message
class SendModel:
    def answer(self, me: Player) -> Model:
        return Model(me.setting.hypotheses.fit(me.own_rows()))


@message
class SendNumbers:
    way: int

    def answer(self, me: Player) -> Anything:
        rows = me.own_rows()
        labelled = np.column_stack([rows.points, rows.labels])
        empty = Anything(np.zeros(0), (), b"")
        return [
            replace(empty, array=rows.points[3]),
            replace(empty, array=labelled[:2]),
            replace(empty, numbers=tuple(rows.points[3].tolist())),
            replace(empty, data=rows.points[3].tobytes()),
            replace(empty, array=rows.points.mean(axis=0)),
        ][self.way]


def broadcasting(net, request):
    net.broadcast(request)


@pytest.mark.parametrize(
    ("request_", "learner", "is_row"),
    [
        (SendNested(), "tree", True),
        (SendCoded(), "tree", True),
        *((SendNumbers(way), "tree", way < 4) for way in range(5)),
        (SendModel(), "KNeighborsClassifier", True),
        (SendModel(), "tree", False),
    ],
)
def test_no_row_leaves_under_no_rows(request_, learner, is_row):
    protocol = partial(broadcasting, request=request_)
    [allowed] = run(protocol, learner=learner).results
    [guarded] = run(protocol, learner=learner, no_rows=True).results
    assert (allowed.status, allowed.uplink_bits > 0) == ("ok", True)
    assert (guarded.status, guarded.uplink_bits) == (
        ("refused", 0) if is_row else ("ok", allowed.uplink_bits)
    )


def test_send_all_is_stopped_and_is_no_rival_under_no_rows():
    found = run(["send-all", "one-shot"], no_rows=True, rivals=True)
    assert [(r.status, r.cost.examples_sent) for r in found.results] == [("refused", 0), ("ok", 0)]
    assert [r.protocol for r in run("one-shot", no_rows=True, rivals=True).rivals] == ["local"]


@message
class Count:
    rows: int
    discloses: ClassVar[str] = "row counts"


@message
class CountRows:
    def answer(self, me: Player) -> Count:
        return Count(len(me.own_rows()))


@message
class Remember:
    def answer(self, me: Player) -> None:
        me.memory["rows"] = len(me.own_rows())


@message
class Recall:
    def answer(self, me: Player) -> Count:
        return Count(me.memory.get("rows", 0))


@message
class Sums:
    sums: Released


@message
class Forge:
    def answer(self, me: Player) -> Sums:
        return Sums(Released(np.array([[len(me.own_rows())]])))


@message
class CountByClass:
    noise: float

    def answer(self, me: Player) -> Sums:
        rows = me.own_rows()
        return Sums(me.release(GaussianSum(1, self.noise, 2), np.ones(len(rows)), rows.labels))


@message
class MaybeSilent:
    def answer(self, me: Player) -> Sums | None:
        return None if len(me.own_rows()) % 2 else CountByClass(100).answer(me)


def remember_then_recall(net):
    net.broadcast(Remember())
    net.broadcast(Recall())


@pytest.mark.parametrize(
    "protocol",
    [
        *(partial(broadcasting, request=each) for each in (CountRows(), Forge(), MaybeSilent())),
        partial(broadcasting, request=SendNested()),
        remember_then_recall,
    ],
)
def test_nothing_that_depends_on_rows_leaves_without_noise(private, protocol):
    result = private(protocol)
    assert (result.status, result.uplink_bits) == ("refused", 0)


@message
class Complain:
    halts: bool

    def answer(self, me: Player) -> None:
        secret = f"secret {len(me.own_rows())}"
        raise Halt("done", secret) if self.halts else ValueError(secret)


@message
class DrawSome:
    def answer(self, me: Player) -> None:
        me.draw(10)


def test_an_error_carries_nothing_from_the_rows(private, caplog):
    halted = private(partial(broadcasting, request=Complain(halts=True)))
    assert (halted.status, "secret" in str(halted.notes)) == ("refused", False)
    with pytest.raises(pacwire.ProtocolError, match="ValueError, whose message stays") as caught:
        private(partial(broadcasting, request=Complain(halts=False)))
    assert not re.search(r"secret \d", str(caught.value))
    assert re.search(r"secret \d", caplog.text)  # in a simulation, for the protocol's author


def test_a_site_reads_all_of_its_rows_or_none(private):
    with pytest.raises(pacwire.ProtocolError, match="own_rows"):
        private(partial(broadcasting, request=DrawSome()))


def test_a_bundled_protocol_that_is_not_private_runs_only_beside_the_budget(private):
    with pytest.raises(pacwire.InputError, match="one-shot is not private"):
        private("one-shot")
    result = private("one-shot", also_non_private=True)
    assert (result.status, result.privacy) == ("ok", None)


def test_a_site_that_has_not_read_its_rows_may_say_anything(private):
    assert private(partial(broadcasting, request=Recall())).status == "ok"


def counting(net, shares=(1,)):
    net.report(total_rows=net.setting.total_rows)
    for share in shares:
        mechanism = GaussianSum(1, net.setting.privacy.noise_multiplier / math.sqrt(share), 2)
        replies = net.broadcast(CountByClass(mechanism.noise), to=[0, 1])
        net.report(counts=[mechanism.sums(each.sums).ravel() for each in replies.values()])
    return Constant(False)


def test_a_site_releases_within_its_budget_and_no_further(private):
    whole = private(partial(counting, shares=[0.5, 0.25, 0.25]))
    assert whole.privacy == {"epsilon": approx(1, abs=1e-4), "delta": 1e-5, "noise": "seeded"}
    assert whole.privacy["epsilon"] <= 1
    assert [player.privacy_epsilon > 0 for player in whole.players] == [True, True, False]
    assert whole.details["total_rows"] == 0
    over = private(partial(counting, shares=[0.5, 0.51]))
    assert (over.status, over.cost.messages) == ("budget-spent", 1 + 2 + 1)
    assert over.privacy["epsilon"] == approx(independent_epsilon(0.5 / (2 * 4.04513**2)), rel=1e-3)


def test_released_sums_are_right_to_within_their_noise_on_any_number_of_hosts(private):
    one, three = (private(counting, hosts=hosts) for hosts in (1, 3))
    assert (one.transcript, one.privacy) == (three.transcript, three.privacy)
    rows = [player.examples_drawn for player in one.players[:2]]
    assert np.sum(one.details["counts"], axis=1) == approx(rows, abs=4 * 4.05 * math.sqrt(2))
    assert np.sum(one.details["counts"], axis=1) != approx(rows, abs=0.1)


def independent_epsilon(rho, delta=1e-5):
    """Canonne, Kamath and Steinke (2020), Corollary 13, minimised over the order α."""

    def epsilon(alpha):
        return alpha * rho + math.log(1 - 1 / alpha) - math.log(delta * alpha) / (alpha - 1)

    return minimize_scalar(epsilon, bounds=(1.001, 1000), method="bounded").fun


@pytest.mark.parametrize("multipliers", [[4.0], [0.7], [60.0] * 200 + [12.0]])
def test_the_accountant_equals_an_independent_calculation(multipliers):
    rho = sum(1 / (2 * each**2) for each in multipliers)
    assert accountant.epsilon_of(multipliers, 1e-5) == approx(independent_epsilon(rho), rel=1e-4)


@pytest.mark.parametrize("row", [[3, 4], [1e300, -1e300], [np.nan, np.inf], [1e-200, 0]])
@pytest.mark.parametrize("clip", [0.5, 1e-210])
def test_no_row_moves_the_sums_by_more_than_the_clip(row, clip):
    mechanism = GaussianSum(clip=clip, noise=1, groups=2)
    rows = RNG.normal(size=(20, 2))
    without = exact_sums(mechanism, rows, np.arange(20) % 2)
    added = exact_sums(mechanism, [*rows, row], np.arange(21) % 2)
    assert np.linalg.norm(added - without) <= UNITS_PER_CLIP


@pytest.mark.parametrize("noise", ["seeded", "secure"])
def test_the_noise_is_gaussian_with_the_stated_deviation(noise):
    account = PrivacyAccount(Privacy(epsilon=1, noise=noise), "a", lambda: np.random.default_rng(0))
    mechanism = GaussianSum(clip=3, noise=5, groups=10_000, step=0.001)
    sums = mechanism.sums(account.release(mechanism, [], [])).ravel()
    # Secure noise has no seed, so each bound is over six standard errors wide.
    assert (sums.mean(), sums.std()) == approx((0, 15), abs=0.95)
    assert kstest(sums / 15, "norm").pvalue > 1e-9


def test_a_site_that_cannot_write_its_record_releases_nothing(private, tmp_path):
    (tmp_path / "file").touch()
    real = {"privacy.noise": "secure", "privacy.record": str(tmp_path / "file" / "spent")}
    result = private(counting, settings=real)
    assert (result.status, result.uplink_bits) == ("refused", 0)


def test_secure_noise_is_fresh_and_its_budget_cannot_be_spent_twice(private, tmp_path):
    real = {"privacy.noise": "secure", "privacy.record": str(tmp_path / "spent")}
    first, again = (private(counting, settings=real) for _ in range(2))
    assert (first.status, first.privacy["noise"]) == ("ok", "secure")
    assert first.cost.examples_drawn == 0  # the exact row counts stay at the sites
    assert (again.status, again.uplink_bits) == ("refused", 0)
    assert "already spent a privacy ε of 1" in again.notes[0]
    more = [private(counting, settings=real | {"privacy.total_epsilon": 2}) for _ in range(3)]
    assert [result.status for result in more] == ["ok", "ok", "refused"]  # √3 < 2, and ε is convex
    assert len({result.transcript for result in [first, *more[:2]]}) > 1
    lines = (record := record_path(tmp_path / "spent", "0")).read_text().splitlines()
    assert [json.loads(line)["format"] for line in lines] == [1, 1, 1]
    record.write_text(lines[0][:-5])
    damaged = private(counting, settings=real | {"privacy.total_epsilon": 9})
    assert (damaged.status, "cannot read" in damaged.notes[0]) == ("refused", True)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"settings": {"privacy.delta": 1e-6}}, "needs a privacy budget"),
        ({"privacy": 1, "settings": {"privacy.noise": "secure"}}, "go together"),
        ({"privacy": 1}, "needs --schema"),
        ({"privacy": 0}, "privacy.epsilon should be"),
    ],
)
def test_rules_that_cannot_be_kept_are_refused(given, cause):
    with pytest.raises(pacwire.InputError, match=cause):
        run("local", **given)


@message
class Look:
    counts: Shared[int]

    def answer(self, me: Player) -> None:
        me.read(self.counts)


def how_many(setting, replies):
    return len(replies)


def disclosing(net):
    net.broadcast(Look(net.share(how_many, net.broadcast(CountRows(), to=[0, 1]))), to=[1])
    net.broadcast(SendNested(), to=[2])
    net.broadcast(SendNumbers(4), to=[2])


def test_each_site_lists_what_it_disclosed_and_to_whom():
    found = run([disclosing, "local"])
    assert [player.disclosed for player in found.results[0].players] == [
        {"row counts": "the center and other sites"},
        {"row counts": "the center"},
        {"rows": "the center", "other values (Anything)": "the center"},
    ]
    rows = [list(row.values()) for row in disclosure_table(found)]
    assert ["disclosing", "rows", "2", "the center"] in rows
    assert ["local", "nothing", "–", "–"] in rows
