"""`tradeoff`, from the command to the report."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES
from pytest import approx

import pacwire
from pacwire.files.latex import as_latex
from pacwire.learning import Hypothesis, majority_of
from pacwire.protocol import Player, message
from pacwire.results.curves import cost_to_reach
from pacwire.results.objectives.lookup import objective_of

TABLE = SAMPLES / "sites.csv"
QUICK = {"label": "failed", "player": "site", "backend": "inprocess"}
COMMAND = ["tradeoff", TABLE, "--label", "failed", "--backend", "inprocess"]


def curve(*points):
    return [{"total_bits": bits, "score": error} for bits, error in points]


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(10, 0.3), (1000, 0.1)], 100),
        ([(10, 0.2), (20, 0.4), (80, 0.0), (90, 0.2)], 40),  # the first did not hold
        ([(0, 0.1)], 0),
        ([(10, 0.3), (20, 0.21)], None),
    ],
)
def test_the_cost_of_reaching_a_target(points, expected):
    assert cost_to_reach(curve(*points), 0.2, "total_bits") == approx(expected)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    out = tmp_path_factory.mktemp("tradeoff")
    protocols = ["send-all", "coded-sample", "one-shot"]
    settings = {"epsilon": 0.01}
    return out, pacwire.tradeoff(
        TABLE, protocols=protocols, settings=settings, trials=2, out=out, **QUICK
    )


def test_results_come_back_whole_and_the_report_is_fit_for_a_paper(kept):
    out, found = kept
    stored = pacwire.load(out)
    assert stored.comparisons[0].results == found.results
    pacwire.report(out)
    assert (out / "figures" / "curve.pdf").read_bytes().startswith(b"%PDF")
    assert r"\toprule" in (out / "tables" / "error-against-link-bits.tex").read_text()
    assert len(pd.read_csv(out / "curves.csv")) == len(found.curves()) > 6
    summary = stored.summary().set_index("protocol").loc["one-shot"]
    own = found.frame().query("protocol == 'one-shot'")
    assert summary["mean_error"] == approx(own["test_error"].mean())
    assert summary["uplink_bits"] + summary["downlink_bits"] == own["total_bits"].mean()


def test_a_notebook_shows_tables_and_figures_and_reprs_are_short(kept):
    out, found = kept
    assert all(len(repr(each)) < 100 for each in (found, pacwire.load(out)))
    assert len(repr(found.results[0])) < 1000
    assert all(tag in found._repr_html_() for tag in ("<table", "<img"))
    assert pacwire.figures(found)["curve"]._repr_png_().startswith(b"\x89PNG")


def test_latex_keeps_text_as_text():
    written = as_latex(pd.DataFrame({"ε_1": [r"\input{x} 5% [a]"]})).decode()
    assert r"$\varepsilon$\_1" in written
    assert r"\textbackslash{}input\{x\} 5\% {[}a]" in written


@pytest.mark.slow
def test_the_command_sweeps_and_resumes(cli, tmp_path):
    sweeping = [
        *COMMAND,
        "--protocol",
        "one-shot",
        "--vary",
        "world.skew=0.1,none",
        "--out",
        tmp_path,
    ]
    status, out, _ = cli(*sweeping)
    assert (status, "link bits" in out) == (0, True)
    assert "Reused 2 of 2" in cli(*sweeping)[2]


def test_a_test_table_leaves_every_row_to_the_sites(cli, tmp_path):
    rows = pd.read_csv(TABLE).drop(columns="site").head(50)
    rows.assign(heat=rows["heat"] + 0.01).to_csv(tmp_path / "test.csv", index=False)  # no copies
    own = ["--player", "site", "--test", tmp_path / "test.csv", "--protocol", "send-all", "--json"]
    [row] = json.loads(cli(*COMMAND, *own, "--no-rivals")[1])["results"]
    assert (row["cost"]["examples_sent"], row["details"]["test_rows"]) == (1600, 50)
    assert row["test_error"] == row["reference_error"] == row["curve"][0]["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--player site --set world.players=3", "cannot go with --player"),
        ("--set world.players=5000", "one for each of the 5,000 sites"),
        ("--set world.adversaries=10", "fewer than the 10 sites"),
        ("--protocol personalized", "protocol for collaborators"),
        ("--protocol fedavg --set options.hidden=100000000", "limits.memory_gb"),
    ],
)
def test_what_cannot_run_is_refused(refused, arguments, cause):
    assert cause in refused(*COMMAND, *arguments.split())


def test_collaborate_takes_any_number_of_classes():
    rng = np.random.default_rng(0)
    x = rng.random(2400)
    frame = pd.DataFrame(
        {
            "x": x,
            "failed": np.array(list("abc"))[(3 * x).astype(int)],
            "site": rng.integers(3, size=2400),
        }
    )
    protocols = ["local-doubling", "send-all", "personalized", "centralized"]
    arguments = {"learner": "LogisticRegression", "settings": {"world.noise": 0.1}, **QUICK}
    found = pacwire.collaborate(frame, protocols=protocols, **arguments)
    assert [result.success for result in found.results] == [True] * 4
    [pooled] = found.of("send-all")
    assert pooled.cost.link_bits == 3 * pooled.cost.total_bits < 3 * 1200 * (32 + 2)
    assert (pooled.predict(frame)["label"].to_numpy() == frame["failed"]).mean() > 0.9
    with pytest.raises(pacwire.InputError, match="for two classes"):
        pacwire.collaborate(frame, protocols="boosting", **QUICK)


@message
class OwnModel:
    h: Hypothesis


@message
class FitAlone:
    def answer(self, me: Player) -> OwnModel:
        return OwnModel(me.setting.hypotheses.fit(me.own_rows()))


def vote_of(setting, models):
    return majority_of([each.h for each in models.values()])


def vote_of_models(net):
    return net.share(vote_of, net.broadcast(FitAlone()))


def test_a_protocol_that_sent_models_is_not_said_to_have_sent_nothing():
    found = pacwire.collaborate(TABLE, protocols=["local", vote_of_models], learner="tree", **QUICK)
    row = objective_of(found).table(found)[1]
    assert (row["link bits"], row["rows sent"]) == (f"{found.results[1].cost.link_bits:,}", "0")
    assert found.results[1].cost.link_bits > 0
