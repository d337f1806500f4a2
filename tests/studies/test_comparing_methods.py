"""A paper's comparison: axes, frontiers, targets, the reference, and the table of means."""

import io
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

import pacwire
from pacwire import InputError, Variant
from pacwire.files.figures import figure_bytes
from pacwire.files.latex import as_latex
from pacwire.learning.reference import ReferenceLearner

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4))
Y = (X[:, 0] + X[:, 1] + 0.5 * RNG.normal(size=600) > 0).astype(int)
ODD_NAME = r"_top-k 5% & $x^2$ {\bad} #1 ~ μ=ő 方法 a--b"
SETTINGS = {"world.players": 4, "world.skew": "none", "options.rounds": 3}


def tradeoff(protocols, **arguments):
    usual = {"settings": SETTINGS, "reference": "none", "backend": "inprocess"}
    return pacwire.tradeoff((X, Y), protocols=protocols, **usual | arguments)


@pytest.fixture(scope="module")
def run():
    longer = Variant("fedavg", "Longer", update="float32", vary={"rounds": [4, 1, 2]})
    return tradeoff([Variant("fedavg", ODD_NAME, update="4-bit"), longer], trials=3, target=0.25)


def lines_of(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def received(result):
    """Counted from the message log, and not from the curve."""
    return sum(line["link_bits"] for line in result.messages() if line["direction"] == "down")


@pytest.mark.parametrize(
    ("unit", "title", "cost_of"),
    [
        ("uplink", "uplink bits", lambda r: r.ledger.by_direction()["up"].total_bits),
        ("downlink", "downlink bits", received),
        ("link-bits", "link bits", lambda r: r.cost.link_bits),
        ("rounds", "rounds", lambda r: r.cost.rounds),
    ],
)
def test_curves_and_frontiers_end_at_the_cost_on_their_axis(run, unit, title, cost_of):
    trials = [run.of(f"Longer (rounds={rounds})") for rounds in (1, 2, 4)]
    costs = [fmean(map(cost_of, each)) for each in trials]
    scores = [fmean(result.score for result in each) for each in trials]
    curves, frontier = run.figure(unit), run.frontier(unit)
    assert curves.axes[0].get_xlabel() == frontier.axes[0].get_xlabel() == title
    end = lines_of(curves)["Longer (rounds=4)"].get_xydata()[-1]
    np.testing.assert_allclose(end, [costs[-1], scores[-1]])
    np.testing.assert_allclose(lines_of(frontier)["Longer"].get_data(), [costs, scores])
    assert len(frontier.legends[0].get_texts()) == 3  # with the odd name and the target


def test_a_frontier_shows_both_of_two_methods_that_end_at_one_point():
    figure = tradeoff([Variant("fedavg", "First"), Variant("fedavg", "Second")]).frontier()
    first, second = lines_of(figure)["First"], lines_of(figure)["Second"]
    np.testing.assert_array_equal(first.get_xydata(), second.get_xydata())
    figure.legends[0].set_visible(False)
    pixels = imread(io.BytesIO(figure_bytes(figure, "png")))[..., :3]
    for line in (first, second):
        assert np.isclose(pixels, to_rgb(line.get_color()), atol=0.01).all(axis=2).sum() > 20


def test_a_sweep_of_a_run_wide_option_is_one_frontier_in_the_stored_report(tmp_path):
    world = {"kind": "sites", "path": (X, Y), "reference": "none", "players": 4}
    scenario = {"protocols": ["fedavg(name=Mine, update=float32)", "one-shot"], "world": world}
    pacwire.sweep(scenario, {"options.rounds": [1, 2, 4]}, out=tmp_path, backend="inprocess")
    stored = pacwire.load(tmp_path)
    figures = pacwire.figures(stored, "uplink")
    uplinks = [each.of("Mine")[0].uplink_bits for each in stored.comparisons]
    lines = lines_of(figures["frontier"])
    assert list(lines["Mine"].get_xdata()) == uplinks
    assert len(lines["one-shot"].get_xdata()) == 1
    assert figures["curve"].axes[0].get_xlabel() == "uplink bits"
    assert sum(bar.get_width() for bar in figures["phases"].axes[0].patches[::2]) == uplinks[0]
    assert stored.table()["options.rounds"].tolist() == ["1", "1", "2", "2", "4", "4"]


def test_the_table_has_the_mean_and_the_sample_deviation(run):
    row = run.table("rounds").set_index("protocol").loc["Longer (rounds=4)"]
    trials = run.of("Longer (rounds=4)")
    errors = [100 * result.score for result in trials]
    assert row["error (%)"] == f"{fmean(errors):.1f} ± {stdev(errors):.1f}"
    assert row["uplink (kbit)"] == f"{trials[0].uplink_bits / 1000:.1f} ± 0.0"
    assert row["downlink (kbit)"] == f"{received(trials[0]) / 1000:.1f} ± 0.0"
    assert row["rounds"] == f"{trials[0].cost.rounds} ± 0"


def test_the_table_says_when_a_mean_leaves_trials_out(run):
    first, *others = run.of(ODD_NAME)
    failed = replace(first, status="failed", score=None, test_error=None, curve=[])
    [row] = replace(run, results=[failed, *others]).table("rounds").to_dict("records")
    assert row["trials"] == "2 of 3"
    assert row["rounds to target"].endswith("(2 of 3)")


def test_names_are_escaped_in_latex(run):
    assert (
        r"\_top-k 5\% \& \$x\textasciicircum{}2\$ \{\textbackslash{}bad\} \#1 \textasciitilde{} "
        r"$\mu$=\H{o} (U+65B9)(U+6CD5) a-{}-b & "
    ) in run.to_latex()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names_hold(run, tmp_path):
    codes = [*range(0x250), *range(0x370, 0x460), *range(0x2000, 0x2200), 0x1F600]
    names = pd.DataFrame({"[name]": [f"{chr(code)}a{chr(code)}" for code in codes]})
    body = run.to_latex() + as_latex(names[:900]).decode() + as_latex(names[900:]).decode()
    document = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1500:]


def test_with_no_reference_nothing_is_pooled_and_the_advice_says_so(monkeypatch):
    monkeypatch.setattr(ReferenceLearner, "fit", lambda *_: pytest.fail("a model was pooled"))
    run = tradeoff("fedavg", reference=None)
    [result] = run.results
    assert (result.reference_score, result.target, run.rivals) == (None, None, [])
    assert "the best model in this run" in run.advice["reason"]
    verdicts = " ".join(run.to_dict()["verdicts"])
    assert "No pooled model was trained" in verdicts
    assert "the target means nothing" in verdicts


@pytest.mark.parametrize(("metric", "harder"), [("error", -0.001), ("auc", 0.001)])
def test_a_target_is_an_absolute_score_with_no_tolerance(metric, harder):
    score = tradeoff("fedavg", metric=metric).results[0].score
    pooled = {"metric": metric, "reference": "auto", "learner": "stump", "rivals": False}
    met, missed = (tradeoff("fedavg", target=each, **pooled) for each in (score, score + harder))
    assert (met.results[0].success, met.advice["protocol"]) == (True, "fedavg")
    assert (missed.results[0].success, missed.advice["protocol"]) == (False, None)
    assert missed.results[0].target == score + harder
    assert missed.table()["protocol"].tolist() == ["fedavg", "pooled model"]


def test_bad_targets_and_units_are_refused(run):
    with pytest.raises(InputError, match=r"An accuracy of 90% is an error of 0\.1"):
        tradeoff("fedavg", target=90)
    with pytest.raises(InputError, match="Did you mean 'uplink'"):
        run.figure("upink")
    with pytest.raises(InputError, match="Checkpoints do not record messages"):
        run.figure("messages")


class Rounded:
    def __init__(self, dtype):
        self.dtype = dtype

    def encode(self, values, rng):
        return values.astype(self.dtype)

    def decode(self, code, size):
        return code


def linear(hidden):
    from torch import nn

    return nn.Sequential(nn.Flatten(), nn.Linear(4, hidden), nn.Linear(hidden, 2))


@pytest.mark.slow
def test_a_users_model_is_the_reference_and_trials_are_reused_only_if_all_is_the_same(
    monkeypatch, tmp_path
):
    pytest.importorskip("torch")
    monkeypatch.setattr(ReferenceLearner, "fit", lambda *_: pytest.fail("trees were fitted"))

    def is_reused(x=X, hidden=2, dtype="float16"):
        run = pacwire.tradeoff(
            (x.reshape(600, 2, 2), Y),
            model=partial(linear, hidden),
            protocols=Variant("fedavg", "Ours", update=Rounded(dtype), rounds=1),
            settings={"world.players": 2, "world.learner_options.epochs": 8},
            backend="inprocess",
            out=tmp_path,
        )
        assert run.results[0].reference_score == run.rivals[-1].score < 0.4
        return any("Reused" in note for note in run.notes)

    assert [is_reused(), is_reused(x=X.copy())] == [False, True]
    assert not any([is_reused(x=X * 1.01), is_reused(hidden=3), is_reused(dtype="float32")])


@pytest.mark.slow
def test_arrays_and_a_variants_compressor_reach_rays_workers(ray_cluster):
    protocols = [Variant("fedavg", update=Rounded("float16")), "fedavg(update=top-k)"]
    here, there = (tradeoff(protocols, trials=2, backend=each) for each in ("inprocess", "ray"))
    assert there.results == here.results
    assert there.results[0].protocol == "fedavg(update=Rounded)"
