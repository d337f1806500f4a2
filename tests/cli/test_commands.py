import json
import subprocess
import sys

import pytest

import pacwire

HERE = ("--backend", "inprocess")


def test_help_imports_nothing_heavy():
    code = "import sys, pacwire.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "pydantic", "ray", "sklearn"} & set(loaded)


def test_a_shown_scenario_runs_as_a_file_with_the_same_result(cli, tmp_path):
    assert "personalized" in cli("list")[1]
    (tmp_path / "mine.toml").write_text(cli("show", "blocks")[1])
    runs = [cli("run", name, *HERE, "--json") for name in ("blocks", tmp_path / "mine.toml")]
    bundled, copied = (json.loads(out) for _, out, _ in runs)
    assert bundled["format"] == 1
    assert bundled["scenario"]["options"]["max_passes"] == 20
    assert [row["cost"] for row in bundled["results"]] == [row["cost"] for row in copied["results"]]


def test_the_table_gives_costs_ratios_and_phases(cli):
    status, out, _ = cli("run", "blocks", *HERE, "--phases")
    assert status == 0
    for expected in "2,670,016", "0.13×", "proved sizes", "personalized beats local", " test ":
        assert expected in out


def test_a_loss_to_the_baseline_is_said(cli):
    out = cli("run", "experts", "--protocol", "three-step", *HERE)[1]
    assert "three-step loses to random-worker (by formula; not run)" in out


def test_kept_results_load_whole(tmp_path):
    ran = pacwire.run("blocks", backend="inprocess", trials=2, out=tmp_path)
    assert pacwire.load(tmp_path).comparisons == [ran]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("blocks --set epsilon=1", "epsilon should be less than 1"),
        ("blocks --set delta=0", "delta should be greater than 0"),
        ("blocks --set epsilon=nan", "epsilon should be a finite number"),
        ("blocks --set world.noise=0.5", "world.noise should be less than 0.5"),
        ("blocks --set world.noise=[0,0.7]", "world.noise should be less than 0.5"),
        ("blocks --set epsilom=0.1", "Did you mean 'epsilon'?"),
        ("blocks --set noise=0.1", "Did you mean 'world.noise'?"),
        ("blocks --set epsilon", "KEY=VALUE"),
        ("blocks --protocol personalised", "Did you mean 'personalized'?"),
        ("blocks --protocol vote-all", "is a protocol for a crowd"),
        ("block", "Did you mean 'blocks'?"),
        ("nowhere.toml", "No such file"),
        ("blocks --trials 0", "trials must be"),
        ("blocks --hosts 65", "from 1 to 64"),
        ("blocks --backend spark", "Unknown backend"),
        ("blocks --set epsilon=1e-12", "about 1.33e+17 draws"),
        ("blocks --set epsilon=1e-320", "more draws than can be counted"),
        ("blocks --set limits.memory_gb=0.01", "raise limits.memory_gb"),
        ("digits --set options.sizes=proved", "Proved sizes need exact ERM"),
    ],
)
def test_bad_input_gets_one_message(refused, arguments, cause):
    assert cause in refused("run", *arguments.split())
