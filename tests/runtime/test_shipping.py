"""What is really sent to Ray's nodes: a table once, and a call in few bytes."""

import numpy as np
import pytest
from site_tables import site_frame

import pacwire
from pacwire.runtime.link import Link
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.shipping import pack

ROWS = 20_000


@pytest.mark.slow
@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("hosts", [None, 1])
def test_a_sweep_ships_its_table_once(tmp_path, monkeypatch, hosts):
    from pacwire.runtime import shipping

    site_frame(0, ROWS).to_csv(path := tmp_path / "table.csv", index=False)
    world = {"kind": "sites", "path": path, "label": "ill", "learner": "stump", "players": 2}
    shipped, put = [], ray.put
    monkeypatch.setattr(ray, "put", lambda value: shipped.append(value) or put(value))
    monkeypatch.setattr(shipping, "pack", lambda *a: shipped.append(pack(*a)) or shipped[-1])

    def sweep(**where):
        vary = {"epsilon": [0.01, 0.02, 0.03]}
        return pacwire.sweep({"world": world}, vary, protocols="local", rivals=False, **where)

    assert sweep(hosts=hosts).comparisons == sweep(backend="inprocess").comparisons
    one_copy = ROWS * 3 * 4
    total = sum(len(each) for each in shipped if isinstance(each, bytes))
    assert 0.75 * one_copy < total < 1.5 * one_copy


def test_a_link_carries_small_and_large_values_and_shortens_repeats():
    sender, receiver = Link(), Link()
    small = [(pacwire.sweep, pacwire.Comparison, number) for number in range(3)]
    large = np.arange(10**5)
    encoded = [sender.encode(each) for each in (small[0], large, *small[1:])]
    first, array, *later = map(receiver.decode, encoded)
    assert [first, *later] == small
    assert np.array_equal(array, large)
    assert len(encoded[-1]) < len(pack(small[-1])) / 4
