import json
import runpy
import sys

import pytest
from helpers import ROOT, once, successes, trials

import pacwire

EXAMPLE = ROOT / "examples" / "custom_protocol.py"
BROKEN = """\
from pacwire.protocol import Player, message
from neighbour_of_mine import share_of

@message
class Divide:
    def answer(self, me: Player) -> None:
        share_of(me.id)

def run(net):
    net.broadcast(Divide())
"""


def test_the_example_is_short_and_meets_epsilon():
    assert len(EXAMPLE.read_text().splitlines()) <= 50
    assert successes(trials("blocks", f"{EXAMPLE}:run", 5)) == 5


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("placement", [{"hosts": 3}, {"trials": 2}])
@pytest.mark.slow
def test_a_file_that_workers_cannot_import_runs_on_ray(placement):
    there = pacwire.run("blocks", protocols=f"{EXAMPLE}:run", **placement)
    assert there.results[0] == once("blocks", f"{EXAMPLE}:run")


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("placement", ["--backend=inprocess", "--hosts=2", "--trials=2"])
def test_an_exception_shows_the_users_line_and_the_player(cli, tmp_path, placement):
    (tmp_path / "protocol.py").write_text(BROKEN)
    (tmp_path / "neighbour_of_mine.py").write_text("def share_of(i):\n    return 1 / (i - 5)\n")
    status, _, err = cli("run", "blocks", "--protocol", f"{tmp_path}/protocol.py:run", placement)
    del sys.modules["neighbour_of_mine"]
    message = err[err.index("Error: ") :]
    assert status == 1
    assert "player 5: ZeroDivisionError" in message
    assert "neighbour_of_mine.py, line 2" in message
    assert len(message.splitlines()) == 3


@pytest.mark.usefixtures("ray_cluster")
def test_a_users_distributions_and_class_run_on_ray():
    scenario = {"world": runpy.run_path(ROOT / "examples" / "custom_world.py")["world"]}
    result = once(scenario, "personalized", backend="ray")
    assert result.success
    assert result == once(scenario, "personalized")


@pytest.mark.parametrize(
    ("suffix", "cause"),
    [(":rnu", "Did you mean 'run'?"), ("", "FILE.py:FUNCTION"), ("x.py:run", "No such file")],
)
def test_a_missing_function_gets_one_message(refused, suffix, cause):
    assert cause in refused("run", "blocks", "--protocol", f"{EXAMPLE}{suffix}")


def test_results_carry_the_prediction_and_the_overhead(cli):
    local, own = json.loads(
        cli(
            "run",
            "blocks",
            "--protocol",
            "local",
            "--protocol",
            f"{EXAMPLE}:run",
            "--json",
            "--backend=inprocess",
        )[1]
    )["results"]
    assert local["predicted"]["examples_drawn"] == local["cost"]["examples_drawn"]
    assert local["overhead"] == 2_670_016 / 41_635
    assert own["predicted"] is None
