"""`make rehearse` starts a job on a real cluster that has no CPUs yet."""

import socket
from unittest import mock

import pytest
from helpers import TINY

import pacwire
from pacwire.errors import InputError, PacwireError
from pacwire.runtime import readiness, remote, versions

OLDER = versions.library_versions() | {"scikit-learn": "0.1"}


@pytest.fixture
def ray(monkeypatch):
    monkeypatch.setattr(readiness, "ray", stand_in := mock.Mock())
    return stand_in


def test_a_cluster_with_no_cpus_says_so_asks_for_one_and_gives_up(ray, caplog):
    ray.cluster_resources.return_value = {"memory": 1e9}
    ray.wait.return_value = [], ["demand"]
    with pytest.raises(PacwireError, match="still has no CPUs after 15 minutes"):
        readiness.wait_for_cpus()
    assert "The cluster has no CPUs" in caplog.text
    ray.remote.assert_called_once_with(num_cpus=1)


def test_a_cluster_with_cpus_is_used_at_once(ray, caplog):
    ray.cluster_resources.return_value = {"CPU": 1}
    readiness.wait_for_cpus()
    assert (caplog.text, ray.wait.call_count) == ("", 0)


def test_a_task_refuses_a_node_with_another_release(monkeypatch):
    task = versions.on_same_versions(abs)
    assert task(-1) == 1
    monkeypatch.setattr(versions, "library_versions", lambda: OLDER)
    with pytest.raises(InputError, match=r"has scikit-learn 0\.1.*pip install scikit-learn==1"):
        task(-1)


def test_a_library_that_a_node_lacks_is_no_difference():
    ours = {"numpy": "2", "torch": "2"}
    versions.require_same_versions({"numpy": "2"}, ours, "north")
    with pytest.raises(InputError, match="north has numpy 1, unlike"):
        versions.require_same_versions({"numpy": "1"}, ours, "north")


def test_a_trial_stored_under_another_release_is_run_again(tmp_path, monkeypatch):
    def is_reused():
        notes = pacwire.run(TINY, protocols="local", backend="inprocess", out=tmp_path).notes
        return any("Reused" in note for note in notes)

    assert [is_reused(), is_reused()] == [False, True]
    monkeypatch.setattr("pacwire.runtime.fingerprint.library_versions", lambda: OLDER)
    assert not is_reused()


@pytest.mark.slow
def test_a_port_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(remote, "ANSWER_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="does not answer as a Ray head"):
            remote._list_nodes(address)
