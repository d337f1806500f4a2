"""Real Ray processes are killed in mid-trial, on a cluster of three nodes."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from helpers import PACWIRE, SAMPLES, TINY, once, start, wait_for

import pacwire
from pacwire.runtime.actors import working_nodes
from pacwire.runtime.nodes import local_nodes
from pacwire.runtime.remote import joined, resolve_node_addresses

# In round 3 of 5, the victim says where it runs, and waits there to be killed.
PROTOCOL = """
import os, time
from pathlib import Path
from pacwire.learning import Sample
from pacwire.protocol import Player, message

def pause(setting, party, number):
    custom = setting.options.custom
    if custom.get("victim") == party and number == 3:
        folder = Path(custom["folder"])
        if len(list(folder.glob("*.paused"))) < custom["times"]:
            import ray
            (folder / f"{ray.get_runtime_context().get_node_id()}.{os.getpid()}.paused").touch()
            time.sleep(60)

@message
class Drawn:
    sample: Sample

@message
class Draw:
    number: int
    def answer(self, me: Player) -> Drawn:
        pause(me.setting, f"player {me.id}", self.number)
        return Drawn(me.draw(self.number + me.id))

def run(net):
    for number in range(1, 6):
        pause(net.setting, "center", number)
        net.broadcast(Draw(number))
"""


@pytest.fixture(scope="module")
def nodes():
    with local_nodes(3) as started:
        yield started


@pytest.fixture(scope="module")
def connected(nodes):
    with joined(nodes.address):
        yield nodes


@pytest.fixture
def protocol(tmp_path):
    (tmp_path / "pausing.py").write_text(PROTOCOL)
    return f"{tmp_path / 'pausing.py'}:run"


def run_with_kills(run, folder, victim, kill, times=1):
    """What `run(settings)` returns when `kill(node, pid)` is called at each pause."""
    custom, seen = {"victim": victim, "folder": str(folder), "times": times}, set()

    def killer():
        for _ in range(times):
            [paused] = wait_for(lambda: set(folder.glob("*.paused")) - seen)
            seen.add(paused)
            node, pid, _ = paused.name.split(".")
            kill(node, int(pid))

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(killer)
        try:
            return run({"options.custom": custom})
        finally:
            killing.result()


def kill_process(node, pid):
    os.kill(pid, signal.SIGKILL)


def assert_undisturbed(result, protocol):
    undisturbed = once(TINY, protocol)
    assert undisturbed.cost.examples_sent == 3 * 15 + 5 * 3
    assert (result.cost, result.transcript) == (undisturbed.cost, undisturbed.transcript)


@pytest.mark.slow
def test_a_wrong_token_is_refused_before_any_work(nodes, tmp_path):
    command = [*PACWIRE, "sweep", "blocks", "--address", nodes.address, "--out", tmp_path]
    wrong = os.environ | {"RAY_AUTH_TOKEN": "0" * 64}
    ended = subprocess.run(command, env=wrong, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "needs its token" in ended.stderr
    assert not list(tmp_path.rglob("*.json"))


def test_an_address_where_nothing_listens_is_refused(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, _, err = cli("run", "blocks", "--address", f"127.0.0.1:{unused.getsockname()[1]}")
    assert status == 2
    assert "Cannot reach a Ray cluster" in err


@pytest.mark.parametrize("victim", ["player 1", "center"])
@pytest.mark.slow
def test_a_killed_actor_changes_nothing(connected, protocol, tmp_path, victim):
    def run(settings):
        return once(TINY, protocol, settings, backend="ray", hosts=2)

    assert_undisturbed(run_with_kills(run, tmp_path, victim, kill_process), protocol)


@pytest.mark.slow
def test_a_task_that_is_killed_every_time_is_recorded_and_the_rest_go_on(
    connected, protocol, tmp_path
):
    def run(settings):
        return pacwire.sweep(TINY, protocols=[protocol, "local"], settings=settings)

    lost, other = run_with_kills(run, tmp_path, "center", kill_process, 3).comparisons[0].results
    assert (lost.status, other.status) == ("failed", "ok")
    assert "3 times" in lost.notes[0]


@pytest.mark.slow
def test_a_table_reaches_nodes_that_cannot_read_its_file(connected, tmp_path):
    (table := tmp_path / "sites.csv").write_bytes((SAMPLES / "sites.csv").read_bytes())
    arguments = {"label": "failed", "player": "site", "learner": "stump", "protocols": "send-all"}
    [here] = pacwire.collaborate(table, backend="inprocess", **arguments).results
    unlink = lambda *_: table.unlink(missing_ok=True)  # noqa: E731
    [there] = pacwire.collaborate(table, progress=unlink, **arguments).results
    assert (there.cost, there.transcript) == (here.cost, here.transcript)


@pytest.mark.slow
def test_a_killed_node_changes_nothing(connected, protocol, tmp_path):
    def kill_node(node, pid):
        [doomed] = [each for each in connected.worker_nodes if each.node_id == node]
        connected.remove_node(doomed, allow_graceful=False)
        with suppress(ProcessLookupError):
            kill_process(node, pid)

    # The center is on the first node, and player i on the one after it.
    place = next(i for i, node in enumerate(working_nodes()) if node != connected.head_node.node_id)
    victim = f"player {place - 1}" if place else "center"

    def run(settings):
        return once(TINY, protocol, settings, backend="ray", hosts=2)

    assert_undisturbed(run_with_kills(run, tmp_path, victim, kill_node), protocol)


@pytest.mark.slow
def test_the_cluster_command_prints_its_address_and_leaves_nothing():
    cluster = start([*PACWIRE, "cluster", "--nodes", "2", "--json"], stdout=subprocess.PIPE)
    try:
        lines = iter(cluster.stdout.readline, "")
        text = next(lines)
        while not text.rstrip().endswith("}"):
            text += next(lines)
        assert json.loads(text)["address"].startswith("127.0.0.1:")
        children = cluster.children(recursive=True)
        assert sum(child.name() == "raylet" for child in children) == 2
    finally:
        cluster.send_signal(signal.SIGINT)
    assert cluster.wait(60) == 0
    _, alive = psutil.wait_procs(children, timeout=10)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]


def test_a_head_reached_by_localhost_is_joined_by_its_own_address():
    # Any address in 127/8 is this machine's. The other is reserved for documentation.
    local = "127.0.0.1:6379", "127.0.0.1"
    assert resolve_node_addresses(*local, ["127.0.0.1"]) == local
    assert resolve_node_addresses(*local, ["127.0.0.9"]) == ("127.0.0.9:6379", "127.0.0.9")
    with pytest.raises(pacwire.InputError, match="none of its nodes is this machine"):
        resolve_node_addresses(*local, ["192.0.2.1"])
