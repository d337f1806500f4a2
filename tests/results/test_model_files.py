"""Model files of format 1 keep their meaning. Any other file is refused, and no code in it runs."""

import io
import json
import os
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import pacwire
from pacwire.files.models import archive

STORED = ROOT / "tests" / "stored" / "models-format-1"
MODELS = sorted(STORED.glob("*.pacwire"))
TREES = STORED / "federated-trees.pacwire"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_stored_model_gives_the_probabilities_that_it_gave_when_it_was_learned(path):
    expected = json.loads((STORED / "probabilities.json").read_text())[path.stem]
    found = pacwire.load_model(path).predict_proba(STORED / "rows.csv", site="north")
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_stored_model_still_recognises_its_hashed_words():
    model = pacwire.load_model(STORED / "more" / "words.pacwire")
    assert b"cue" not in members_of(STORED / "more" / "words.pacwire")["model.json"]
    texts = pd.DataFrame({"text": [f"CUE{number} p" for number in range(6)]})
    assert model.predict(texts).tolist() == ["even", "odd"] * 3


@pytest.mark.slow
def test_stored_weights_still_fit_their_pytorch_model():
    nn = pytest.importorskip("torch").nn
    model = pacwire.load_model(STORED / "more" / "pytorch.pacwire", model=lambda: nn.Linear(3, 2))
    assert model.predict(np.array([[3.0, 0, 0], [-3, 0, 0]])).tolist() == ["1", "0"]


def test_the_manual_lists_every_operation():
    schema = archive._ADAPTER.json_schema(mode="serialization")
    steps = schema["$defs"]["PortableClassifier"]["properties"]["probabilities"]
    listed = set(re.findall(r"`([\w-]+)`", (ROOT / "docs" / "saved-models.md").read_text()))
    assert {"forest", "softmax"} < set(steps["discriminator"]["mapping"]) <= listed


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def members_of(path):
    with zipfile.ZipFile(path) as model:
        return {name: model.read(name) for name in model.namelist()}


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as model:
        for name, content in members.items():
            model.writestr(name, content)
    return packed.getvalue()


def as_npy(array):
    np.save(buffer := io.BytesIO(), array, allow_pickle=True)
    return buffer.getvalue()


@pytest.fixture
def refusal(refused, tmp_path):
    def of(content):
        (tmp_path / "model").write_bytes(content)
        said = refused("predict", tmp_path / "model", STORED / "rows.csv", "--out", tmp_path / "p")
        assert [each.name for each in tmp_path.iterdir()] == ["model"]
        return said

    return of


def test_a_pickle_is_refused_and_not_run(refusal, tmp_path):
    trap = MakesAFolder(tmp_path / "ran")
    assert "not a pacwire model" in refusal(pickle.dumps(trap))
    assert "not a pacwire model" in refusal(zipped({"model/data.pkl": pickle.dumps(trap)}))
    members = members_of(TREES)
    arrays = dict.fromkeys(members.keys() - {"model.json"}, as_npy(np.array([trap])))
    assert "not a valid pacwire model" in refusal(zipped(members | arrays))
    pickle.loads(pickle.dumps(trap))
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", zipped({"model.json": "[1]"})])
def test_a_foreign_file_is_refused(content, refusal):
    assert "not a pacwire model" in refusal(content)


def test_a_file_cut_off_anywhere_is_refused(refusal):
    whole = TREES.read_bytes()
    for length in np.linspace(4, len(whole) - 1, 10, dtype=int):
        assert "cut off" in refusal(whole[:length])


def test_a_changed_byte_is_refused_or_changes_no_answer(tmp_path):
    whole, rng = TREES.read_bytes(), np.random.default_rng(0)
    points = np.zeros((1, 5), np.float32)
    expected = archive.read_model(TREES).models[0].classifier.predict_proba(points)
    refusals = 0
    for place in rng.integers(len(whole), size=150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            document = archive.unpack_model(io.BytesIO(damaged), "model")
        except pacwire.InputError:
            refusals += 1
        else:
            assert (document.models[0].classifier.predict_proba(points) == expected).all()
    assert refusals > 75


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"pacwire_model_format":1', '"pacwire_model_format":2', "Upgrade pacwire"),
        ('"op":"softmax"', '"op":"os.system"', "not a valid"),
        ('"classes":["low",', '"classes":["extra","low",', "one probability for each class"),
        ('.npy"', '.absent"', "not a valid"),
    ],
)
def test_an_edited_document_is_refused(old, new, words, refusal):
    members = members_of(TREES)
    assert old in (text := members["model.json"].decode())
    assert words in refusal(zipped(members | {"model.json": text.replace(old, new)}))


@pytest.mark.parametrize("field", ["left", "right", "roots", "outputs", "set_start", "column"])
def test_a_tree_that_points_outside_its_arrays_is_refused(field, refusal):
    members = members_of(TREES)
    [name] = re.findall(rf'"{field}":"(\w+\.npy)"', members["model.json"].decode())
    far = np.load(io.BytesIO(members[name])) + 10**6
    assert "not a valid" in refusal(zipped(members | {name: as_npy(far)}))


def test_a_small_file_that_unpacks_past_the_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_MODEL", 10**6)
    assert "over 1 MB" in refusal(zipped(members_of(TREES) | {"more.npy": bytes(2 * 10**6)}))


def test_a_table_with_no_rows_or_without_the_columns_is_refused(refused, tmp_path):
    rows = pd.read_csv(STORED / "rows.csv")
    for name, table in {"empty.csv": rows[:0], "other.csv": rows[["a", "site"]]}.items():
        table.to_csv(tmp_path / name, index=False)
        assert name in refused("predict", TREES, tmp_path / name, "--out", tmp_path / "p.csv")
