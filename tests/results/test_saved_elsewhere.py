"""Saving a model that was learned at sites with their own files, from arrays, or by PyTorch."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from site_tables import QUICK, site_frame, write_sites

import pacwire

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
NETWORKS = """from torch import nn
def with_(activation, width=16):
    return nn.Sequential(nn.Flatten(), nn.LazyLinear(width), activation, nn.Linear(width, 2))
def relu():
    return with_(nn.ReLU())
def tanh():
    return with_(nn.Tanh())
def wider():
    return with_(nn.ReLU(), 17)
"""


def with_dates(seed):
    days = np.random.default_rng(seed).integers(900, size=300)
    return site_frame(seed).assign(seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))


def test_a_model_from_sites_with_their_own_files_labels_a_new_site(refused, tmp_path):
    sites = write_sites(tmp_path, {"north.csv": with_dates(1), "south.csv": with_dates(2)})
    given = {"label": "ill", "backend": "inprocess", "settings": {"options.boosting_rounds": 8}}
    run = pacwire.tradeoff(
        sites=sites, protocols=["local", "federated-trees"], save_model=tmp_path / "m", **given
    )
    new, saved = with_dates(3), pacwire.load_model(tmp_path / "m")
    live = run.results[1].classifiers["north"]
    np.testing.assert_allclose(saved.predict_proba(new), live.predict_proba(new), atol=1e-6)
    assert (saved.predict(new) == new["ill"]).mean() > 0.75
    only_local = "--label=ill", "--protocol=local", "--backend=inprocess"
    said = refused("tradeoff", "--sites", sites, *only_local, "--save-model", tmp_path / "n")
    assert "stay at the sites" in said


def images(rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, 3, 4)).astype(np.float32)
    return x, (x[:, 0].sum(axis=1) > 0).astype(int)


def test_a_model_of_arrays_labels_an_array_or_an_npz_file(cli, tmp_path):
    given = {"protocols": "one-shot", "backend": "inprocess", "reference": "none"}
    run = pacwire.tradeoff(images(400, 0), save_model=tmp_path / "m", **given)
    x, y = images(100, 1)
    saved = pacwire.load_model(tmp_path / "m")
    live = next(iter(run.results[0].classifiers.values()))
    np.testing.assert_allclose(saved.predict_proba(x), live.predict_proba(x), atol=1e-5)
    assert (saved.predict(x) == y.astype(str)).mean() > 0.75
    np.savez(tmp_path / "new.npz", x=x)
    assert cli("predict", tmp_path / "m", tmp_path / "new.npz", "--out", tmp_path / "p.csv")[0] == 0
    written = pd.read_csv(tmp_path / "p.csv")
    assert written["example"].tolist() == list(range(100))
    np.testing.assert_allclose(written[["p_0", "p_1"]], saved.predict_proba(x))
    for wrong, words in [(x[:, :2], "same shape"), (site_frame(1), "learned from arrays")]:
        with pytest.raises(pacwire.InputError, match=words):
            saved.predict(wrong)


@pytest.mark.parametrize("kind", ["table", "arrays"])
def test_a_pytorch_model_is_saved_as_weights_and_needs_its_own_code(kind, cli, refused, tmp_path):
    pytest.importorskip("torch")
    (code := tmp_path / "networks.py").write_text(NETWORKS)
    if kind == "table":
        site_frame(1).to_csv(new := tmp_path / "rows.csv", index=False)
    else:
        np.savez(
            new := tmp_path / "rows.npz", **dict(zip(["x", "ill"], images(300, 0), strict=True))
        )
    given = {"protocols": "fedavg", "backend": "inprocess", "reference": "none"}
    given |= {"label": "ill", "settings": {"options.rounds": QUICK["options.rounds"]}}
    run = pacwire.tradeoff(new, model=f"{code}:relu", save_model=tmp_path / "m", **given)
    assert b"networks" not in zipfile.ZipFile(tmp_path / "m").read("model.json")

    predict = "predict", tmp_path / "m", new, "--out", tmp_path / "p.csv"
    assert "not its code" in refused(*predict)
    assert "weights, and the saved one has" in refused(*predict, "--model", f"{code}:wider")
    assert "does not answer as the saved one" in refused(*predict, "--model", f"{code}:tanh")
    assert cli(*predict, "--model", f"{code}:relu")[0] == 0
    live = next(iter(run.results[0].classifiers.values())).predict_proba(new)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.csv").iloc[:, -2:], live, atol=1e-5)
