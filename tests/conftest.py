import os

import pytest
from hypothesis import settings

# Two test processes share the cores, and idle BLAS threads would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Modules that start Ray without the `ray_cluster` fixture.
START_RAY = {"test_commands", "test_faults", "test_local_cluster"}
START_RAY |= {"test_nothing_travels_free", "test_site_actors", "test_transports"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each module in one test process, and all that start Ray in the same one."""
    with_ray = START_RAY | {item.path.stem for item in items if "ray_cluster" in item.fixturenames}
    for item in items:
        module = item.path.stem
        item.add_marker(pytest.mark.xdist_group("ray" if module in with_ray else module))


@pytest.fixture(scope="module")
def ray_cluster():
    """One local cluster for a module's tests. `pacwire.run` uses a Ray that is already up."""
    from pacwire.runtime.cluster import cluster

    with cluster():
        yield


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, and returns its exit status, output and errors."""
    from pacwire.cli.app import main

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["pacwire", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return (ended.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def refused(cli, monkeypatch):
    """Asserts that a command exits with 2 and one line, before Ray starts. Returns the line."""

    def no_ray(*args, **kwargs):
        raise AssertionError("Ray was started")

    monkeypatch.setattr("pacwire.runtime.cluster.cluster", no_ray)

    def call(*arguments):
        status, out, err = cli(*arguments)
        assert (status, out, len(err.splitlines())) == (2, "", 1), err
        return err

    return call
