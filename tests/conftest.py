import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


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
