"""`--sites` on Ray: where each site runs, and what happens when its actor or its node is lost."""

import os
import signal
from pathlib import Path

import pytest
from site_tables import two_tables, write_sites

import pacwire
from pacwire.center.federated.one_shot import one_shot
from pacwire.errors import InputError, PacwireError
from pacwire.files.sites_file import SiteEntry
from pacwire.runtime.cluster import OBJECT_STORE_BYTES
from pacwire.runtime.nodes import local_nodes
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.remote import joined
from pacwire.runtime.site_actors import place_sites


def node(name, label=None, cpus=1):
    return {"NodeID": name, "Labels": {"site": label} if label else {}, "Resources": {"CPU": cpus}}


def test_a_site_is_never_placed_on_another_sites_node():
    nodes = [
        node("head", cpus=0),
        node("n", "north", 0),
        node("s", "south"),
        node("w1"),
        node("w2"),
    ]
    entries = [SiteEntry("north", "a.csv", "north"), SiteEntry("here", "/b.csv")]
    entries += [SiteEntry(name, f"s3://bucket/{name}.csv") for name in "xyz"]
    assert place_sites(entries, nodes, "head") == ["n", "head", "w1", "w2", "w1"]
    assert place_sites(entries, nodes[:3], "head") == ["n", "head", "head", "head", "head"]
    with pytest.raises(InputError, match=r"Site north needs .* site=north.*has 'south'"):
        place_sites(entries, nodes[2:], "w1")
    with pytest.raises(InputError, match="2 nodes have it"):
        place_sites(entries, [*nodes, node("n2", "north")], "head")


def record_node_and_die_once(me):
    folder = Path(me.setting.options.custom["folder"])
    with (folder / f"nodes-{me.id}").open("a") as file:
        print(ray.get_runtime_context().get_node_id(), file=file)
    print("ZEBRA", me.own_rows().points[0])
    if me.id == 1 and not (folder / "died").exists():
        (folder / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)


def one_shot_then_die(net):
    model = one_shot(net)
    net.locally(record_node_and_die_once)
    return model


@pytest.mark.slow
def test_sites_on_labelled_nodes(tmp_path):
    """One test, because starting the nodes takes most of its time."""
    on_nodes = write_sites(tmp_path, two_tables(), on_nodes=True, name="nodes.toml")
    anywhere = write_sites(tmp_path, two_tables())
    how = {"label": "ill", "learner": "stump", "protocols": "one-shot"}
    expected = pacwire.tradeoff(sites=anywhere, backend="inprocess", **how)

    with local_nodes(1) as cluster:
        size = {"num_cpus": 0, "object_store_memory": OBJECT_STORE_BYTES}
        nodes = [cluster.add_node(labels={"site": name}, **size) for name in ("north", "south")]
        with joined(cluster.address):
            for sites in on_nodes, anywhere:
                found = pacwire.tradeoff(sites=sites, **how)
                assert (found.results, found.rivals) == (expected.results, expected.rivals)

            dying = {"protocols": one_shot_then_die, "rivals": False}
            settings = {"options.custom": {"folder": str(tmp_path)}}
            [result] = pacwire.tradeoff(sites=on_nodes, settings=settings, **how | dying).results
            assert (result.cost, result.score) == (expected.results[0].cost, found.results[0].score)
            assert (tmp_path / "nodes-1").read_text().split() == [nodes[1].node_id] * 2
            assert set((tmp_path / "nodes-0").read_text().split()) == {nodes[0].node_id}
            logs = Path(nodes[0].get_logs_dir_path()).glob("worker-*")
            assert {b"ZEBRA" in log.read_bytes() for log in logs} == {False}

            def lose_a_node(finished, total):
                if finished == 1:
                    cluster.remove_node(nodes[1], allow_graceful=False)

            with pytest.raises(PacwireError, match="site south"):
                pacwire.tradeoff(sites=on_nodes, progress=lose_a_node, trials=2, **how)
