"""A protocol's own name and options: from Python, a scenario file and the command line."""

import json

import pytest

import pacwire
from pacwire import InputError, Variant
from pacwire.protocol import ProtocolOptions
from pacwire.trials.variants import as_variant

HERE = {"backend": "inprocess", "rivals": False}
NO_REFERENCE = {"world.reference": "none", "world.players": 3}


class Asking(ProtocolOptions):
    count: int = 100
    times: int = 1


@pacwire.register("ask", options=Asking)
def ask(net):
    options = Asking.of(net.setting)
    net.label(0, net.draw(options.count * options.times))


def labels(protocols, **arguments):
    run = pacwire.run("experts", protocols=protocols, **HERE | arguments)
    return {result.protocol: result.cost.labels for result in run.results}


def test_own_options_replace_the_runs_for_that_protocol_only():
    protocols = [ask, Variant(ask, count=7), Variant(ask, "Many & more", count=9, times=10)]
    found = labels(protocols, settings={"options.times": 2})
    assert found == {"ask": 200, "ask(count=7)": 14, "Many & more": 90}


def test_varied_options_run_in_every_combination():
    varied = Variant(ask, "A", vary={"count": [1, 2], "times": range(3, 5)})
    assert labels([varied, Variant(ask, times=5, vary={"count": [1]})]) == {
        "A (count=1, times=3)": 3,
        "A (count=1, times=4)": 4,
        "A (count=2, times=3)": 6,
        "A (count=2, times=4)": 8,
        "ask(times=5, count=1)": 5,
    }


def test_every_way_of_writing_a_variant_gives_the_run_with_those_options(tmp_path, cli):
    settings = NO_REFERENCE | {"options.rounds": 2, "options.update": "4-bit"}
    [plain] = pacwire.run("digit-sites", protocols="fedavg", settings=settings, **HERE).results
    (path := tmp_path / "s.toml").write_text(
        'protocols = [{ protocol = "fedavg", name = "Four, bits", update = "4-bit" }]\n'
        '[world]\nkind = "sites"\nplayers = 3\nreference = "none"\n[options]\nrounds = 2\n'
    )
    written = 'fedavg(name="Four, bits", update=4-bit, rounds=2)'
    for more in [], ["--protocol", written, "--set", "options.rounds=9"]:
        _, out, _ = cli("run", path, "--backend", "inprocess", "--json", *more)
        [row] = json.loads(out)["results"]
        assert (row["protocol"], row["transcript"]) == ("Four, bits", plain.transcript)
        assert row["variant"]["options"]["update"] == "4-bit"


@pytest.mark.parametrize(
    ("text", "protocol", "name", "options", "vary"),
    [
        ("a ( name = Top 1% , k=.5, )", "a", "Top 1%", {"k": 0.5}, {}),
        ("a(name=2, options.b=true, c='x=y)')", "a", "2", {"b": True, "c": "x=y)"}, {}),
        ("a(vary.b=[top-k, 4-bit], c=[1, 2])", "a", None, {"c": [1, 2]}, {"b": ["top-k", "4-bit"]}),
        ("my (1)/f.py:g(b=h.py:Mine)", "my (1)/f.py:g", None, {"b": "h.py:Mine"}, {}),
        ("my (1)/f.py:g", "my (1)/f.py:g", None, {}, {}),
    ],
)
def test_text_is_read_as_people_type_it(text, protocol, name, options, vary):
    assert vars(as_variant(text)) == {
        "protocol": protocol,
        "name": name,
        "options": options,
        "vary": vary,
    }


@pytest.mark.parametrize(
    ("protocols", "message"),
    [
        (["fedavg(round=2)"], "no option 'round'. Did you mean 'rounds'?"),
        (["fedavg(redundancy=2)"], "no option 'redundancy'"),
        (["fedavg(rounds=0)"], "fedavg(rounds=0): options.rounds should be greater"),
        (["fedavg(rounds=2"], "no closing bracket"),
        (["fedavg(2)"], "Cannot read '2' as KEY=VALUE"),
        (["fedavg(rounds=2, rounds=3)"], "rounds is given twice"),
        (["fedavg(rounds=2, vary.rounds=[3])"], "both set and varied"),
        (["fedavg(name=local)"], "which is another protocol"),
        (["fedavg(name=A)", "one-shot(name=A)"], "the same name, 'A'"),
    ],
)
def test_a_bad_variant_is_refused(refused, protocols, message):
    named = [word for each in protocols for word in ("--protocol", each)]
    assert message in refused("run", "digit-sites", *named)


def test_a_variant_must_meet_what_its_family_requires():
    with pytest.raises(InputError, match="is for tables"):
        pacwire.run("blocks", protocols="local(sizes=doubling)", **HERE)


def test_a_stored_trial_is_reused_only_with_the_same_options(tmp_path):
    def run(count):
        return pacwire.run(
            "experts", protocols=Variant(ask, "Mine", count=count), **HERE, out=tmp_path
        )

    runs = [run(3), run(4), run(3)]
    assert [each.results[0].cost.labels for each in runs] == [3, 4, 3]
    assert [any("Reused" in note for note in each.notes) for each in runs] == [False, False, True]
    latest, earlier = pacwire.load(tmp_path).comparisons[0].results
    assert (latest.protocol, latest.cost.labels) == ("Mine", 3)
    assert latest.variant == {
        "protocol": "ask",
        "options": {"count": 3},
        "series": "Mine",
        "varied": {},
    }
    assert earlier.protocol.startswith("Mine (code ")
    assert earlier.variant["options"] == {"count": 4}
