"""`--sites`, in process: how tables are read, what is charged, and what leaves a site."""

import json
import pickle
import zlib
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.typing import NDArray
from site_tables import QUICK, site_frame, two_tables, write_sites

import pacwire
from pacwire.errors import InputError, ProtocolError
from pacwire.learning.metrics import METRICS, Predictions
from pacwire.players.privacy import PrivacyAccount
from pacwire.protocol import message
from pacwire.protocol.privacy import accountant
from pacwire.protocol.privacy.rules import Privacy
from pacwire.runtime import sites as runtime
from pacwire.runtime.inprocess import InProcessTransport
from pacwire.runtime.site_host import SiteHost, score_layout
from pacwire.trials.evaluation.site_files import _margin, _simulate_jackknife

MARKED = {"dose": 7.654321, "age": 97.125, "ward": "ZEBRA-WARD", "ill": "yes"}


def run(sites, protocols="one-shot", **keywords):
    keywords = {"label": "ill", "backend": "inprocess", "rivals": False} | keywords
    return pacwire.tradeoff(sites=sites, protocols=protocols, **keywords)


@pytest.fixture
def splits(monkeypatch):
    """Each site's training and test rows in the latest trial."""
    seen, start = {}, SiteHost.__init__

    def watch(self, setting, site, rows, *rest):
        seen[site] = rows
        start(self, setting, site, rows, *rest)

    monkeypatch.setattr(SiteHost, "__init__", watch)
    return seen


@pytest.fixture
def outgoing(monkeypatch):
    """Everything that a site returns, to the center or the driver, as Ray would pickle it."""
    sent = []
    for owner, name in (runtime.SiteState, "attempt"), (InProcessTransport, "exchange"):
        original = getattr(owner, name)

        def record(*arguments, call=original):
            sent.append(pickle.dumps(returned := call(*arguments)))
            with suppress(TypeError, zlib.error):
                sent.append(zlib.decompress(returned, wbits=-15))
            return returned

        monkeypatch.setattr(owner, name, record)
    return sent


def has_mark(blobs):
    numbers = [MARKED["dose"], MARKED["age"]]
    marks = [np.array(n, kind).tobytes() for n in numbers for kind in ("<f4", ">f4", "<f8", ">f8")]
    marks += [b"7.65432", b"97.125", b"ZEBRA"]
    return any(mark in blob for blob in blobs for mark in marks)


def with_marked_rows():
    """The mark is the largest value of its columns. Some copies train, and some test."""
    marked = pd.DataFrame([MARKED] * 4)
    return {file: pd.concat([marked, frame]) for file, frame in two_tables().items()}


@message
class Numbers:
    values: NDArray[np.float32]


@message
class SendLargest:
    def answer(self, me) -> Numbers:
        return Numbers(me.own_rows().points.max(axis=0))


def send_largest(net):
    net.broadcast(SendLargest())


def fail_with_a_row(me):
    raise ValueError(f"bad row {me.own_rows().points.max(axis=0).tolist()}")


def fail_at_the_sites(net):
    net.locally(fail_with_a_row)


@pytest.mark.parametrize("is_declared", [False, True])
def test_a_marked_row_is_in_nothing_that_leaves_a_site(tmp_path, outgoing, capfd, is_declared):
    sites = write_sites(tmp_path, with_marked_rows())
    schema = tmp_path / "schema.toml" if is_declared else None
    # Nearest neighbours hold their rows, so this also shows that `local` models stay.
    learner = "KNeighborsClassifier"
    found = run(sites, None, schema=schema, learner=learner, settings=QUICK, rivals=True)

    assert not found.rivals
    assert all(each.score is not None and not each.cost.examples_sent for each in found.results)
    assert not found.of("local")[0].classifiers
    at_driver = [json.dumps(found.to_dict()).encode(), *map(str.encode, capfd.readouterr())]
    at_driver += [pickle.dumps(each.classifiers) for each in found.results]
    assert not has_mark(outgoing + at_driver)

    run(sites, send_largest, schema=schema)
    assert has_mark(outgoing)


def test_an_error_in_a_protocol_keeps_its_message_at_the_site(tmp_path, outgoing):
    with pytest.raises(
        ProtocolError, match=r"(?s)site north: ValueError, whose.*line \d+"
    ) as error:
        run(write_sites(tmp_path, with_marked_rows()), fail_at_the_sites)
    assert not has_mark([*outgoing, str(error.value).encode()])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dose,age,ward,ill\n1,30,a,no\nZEBRA,30,a,no\n", "row 3, column 'dose' has a value"),
        ("7.654321,97.125,ZEBRA,yes\n1,30,a,no\n", "has no column 'ill'"),
        ("dose,age,ward,ill\n1,30,a,ZEBRA\n", "most labels in column 'ill' are none of"),
        ("dose,age,ward,ill\n1,30,a,no,ZEBRA,7.654321\n", "cannot be read as a table"),
        ("dose,age,ill\n1,30,no\n", "declares 'ward'"),
        ("dose,age,ward,ill\n7.654321,30,a,no\n", "sums over fewer than 10"),
        ("", "is empty"),
        (None, "No such file"),
    ],
)
def test_a_bad_table_is_named_and_not_quoted(tmp_path, text, expected):
    sites = write_sites(tmp_path, two_tables())
    path = tmp_path / "north.csv"
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(InputError, match=f"^Site north: .*{expected}") as error:
        run(sites, schema=tmp_path / "schema.toml")
    assert not has_mark([str(error.value).encode()])
    assert error.value.__context__ is None


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_scores_are_those_of_the_model_on_the_sites_own_test_rows(tmp_path, splits, metric):
    from sklearn.metrics import roc_auc_score, zero_one_loss

    [result] = run(write_sites(tmp_path, two_tables()), metric=metric).results
    model = result.classifiers["north"]._hypothesis

    def expected(*sites):
        points = np.vstack([splits[site].test.points for site in sites])
        labels = np.concatenate([splits[site].test.labels for site in sites])
        if metric == "auc":
            return pytest.approx(roc_auc_score(labels, model.predict_proba(points)[:, 1]), abs=0.01)
        return pytest.approx(zero_one_loss(labels, model.predict(points)))

    assert result.score == expected(0, 1)
    assert [each.score for each in result.players] == [expected(0), expected(1)]
    assert (result.reference_score, result.target) == (None, None)
    for site, player in enumerate(result.players):
        training, test = splits[site].training, splits[site].test
        assert (player.examples_drawn, player.test_rows) == (len(training), len(test))
        assert len(training) + len(test) == 300
        assert not set(map(bytes, training.points)) & set(map(bytes, test.points))


def test_no_bin_of_a_sites_probabilities_rests_on_fewer_than_five_rows(tmp_path, monkeypatch):
    returned, score = [], SiteHost.score
    monkeypatch.setattr(SiteHost, "score", lambda *a: returned.append(score(*a)) or returned[-1])
    run(write_sites(tmp_path, two_tables()), metric="auc")
    for site in returned:
        rows_by_block = site.sums[:, :4].sum(axis=1)
        rows_by_bin = site.sums[:, 4:].sum(axis=0).reshape(2, -1).sum(axis=0)
        assert rows_by_block[rows_by_block > 0].min() >= 5
        assert rows_by_bin[rows_by_bin > 0].min() >= 5
    assert len(returned) == 2


@pytest.mark.parametrize(("target", "is_met"), [(0.3, True), (0.01, False)])
def test_a_target_takes_the_place_of_the_best_model(tmp_path, target, is_met):
    found = run(write_sites(tmp_path, two_tables()), target=target, reference="none")
    assert found.results[0].success == is_met
    assert found.advice["protocol"] == ("one-shot" if is_met else None)


def test_the_jackknife_from_sums_gives_the_standard_error_of_a_share(tmp_path):
    sites = write_sites(tmp_path, {f"{n}.parquet": site_frame(n, 30 * n**2) for n in range(1, 7)})
    results = run(sites, trials=4).results
    variances = [19 * np.var(each.jackknife["model"]) for each in results]
    binomial = [r.score * (1 - r.score) / r.details["test_rows"] for r in results]
    assert np.mean(variances) == pytest.approx(np.mean(binomial), rel=0.4)


def test_agreeing_on_the_columns_is_charged_by_its_bytes(tmp_path):
    sites = write_sites(tmp_path, two_tables())
    local, agreed = run(sites, ["local", "one-shot"], learner="stump").results
    words = {"ward": ["a", "b", "c"], "ill": ["no", "yes"]}
    both = {name: {"type": "category", "levels": levels} for name, levels in words.items()}
    from_text = {"dose": {"type": "number", "decimal": "."}, "age": {"type": "number"}} | both
    from_parquet = {"dose": {"type": "number"}, "age": {"type": "number"}} | both

    def bits(columns):
        return 8 * len(zlib.compress(json.dumps(columns, separators=(",", ":")).encode(), 9, -15))

    up, down = bits(from_text) + bits(from_parquet), 2 * bits(from_text)
    assert agreed.phases["columns"].link_bits == up + down
    assert "column names and categories" in agreed.players[0].disclosed
    assert local.cost.link_bits == 0
    assert "columns" not in run(sites, schema=tmp_path / "schema.toml").results[0].phases


def test_the_format_and_order_of_a_file_change_nothing(tmp_path):
    north, south = site_frame(1), site_frame(2)
    north.loc[::7, "dose"] = np.nan
    north.loc[::11, "ill"] = None
    schema = tmp_path / "schema.toml"
    plain = run(write_sites(tmp_path, {"north.csv": north, "south.csv": south}), schema=schema)
    turned = {"north.parquet": north[::-1].reset_index(drop=True), "south.csv": south.iloc[:, ::-1]}
    other = run(write_sites(tmp_path, turned), schema=schema)
    assert other.results == plain.results
    assert "Site north: skipped 28 rows whose label is blank" in " ".join(other.notes)


def test_sites_agree_despite_spellings_notations_and_a_missing_column(tmp_path, splits):
    north = site_frame(1).assign(id=range(300), time=1_700_000_000 + np.arange(300))
    south = site_frame(2).assign(time=1_700_000_300 + np.arange(300)).drop(columns="age")
    south["ill"] = south["ill"].map({"yes": "Y", "no": "N"})
    south["dose"] = south["dose"].astype(str).str.replace(".", ",")
    found = run(write_sites(tmp_path, {"north.parquet": north, "south.csv": south}))

    assert [each["column"] for each in found.columns] == ["dose", "age", "ward", "time", "ill"]
    assert "Column 'age' is missing at 'south'" in " ".join(found.notes)
    rows = np.vstack([splits[1].training.points, splits[1].test.points])
    assert np.sort(rows[:, 0]) == pytest.approx(np.sort(site_frame(2)["dose"]), abs=1e-6)
    assert len(np.unique(rows[:, 3])) == 300  # 32-bit floats would merge them
    assert found.results[0].score < 0.25


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"dose": ["low", "high"] * 150}, "numbers at 'north' and words at 'south'"),
        ({"ill": ["sick", "well"] * 150}, "'no', 'yes' at 'north', and 'sick', 'well' at 'south'"),
    ],
)
def test_sites_that_cannot_agree_are_named(tmp_path, change, expected):
    tables = {"north.csv": site_frame(1), "south.csv": site_frame(2).assign(**change)}
    with pytest.raises(InputError, match=expected):
        run(write_sites(tmp_path, tables))


def test_the_saved_model_reads_the_agreed_columns(tmp_path):
    days = pd.date_range("2024-01-01", periods=300)
    tables = {file: frame.assign(seen=days) for file, frame in two_tables().items()}
    found = run(write_sites(tmp_path, tables), save_model=tmp_path / "model.pacwire")
    new = site_frame(3).assign(seen=days)
    saved = pacwire.load_model(tmp_path / "model.pacwire").predict_proba(new)
    assert saved == pytest.approx(
        found.results[0].classifiers["north"].predict_proba(new), abs=1e-5
    )


def test_a_group_that_spans_sites_is_on_one_side_of_the_split(tmp_path, splits):
    tables = {file: each.assign(person=each["age"]) for file, each in two_tables().items()}
    run(write_sites(tmp_path, tables), group="person")
    trained, tested = (
        {age for rows in splits.values() for age in rows[side].points[:, 1]} for side in (0, 1)
    )
    assert tested
    assert not trained & tested


def test_adding_a_row_moves_no_other_across_the_split(tmp_path, splits):
    def north_test_rows(north, seed=0):
        run(write_sites(tmp_path, two_tables() | {"north.csv": north}), seed=seed)
        return set(map(bytes, splits[0].test.points))

    north = site_frame(1)
    assert len(north_test_rows(north) ^ north_test_rows(north[1:])) <= 1
    assert len(north_test_rows(north) ^ north_test_rows(north, seed=1)) > 50


def test_a_sweep_reads_each_table_once_and_a_changed_table_is_not_reused(tmp_path, monkeypatch):
    from pacwire.worlds.site_files import own_table

    reads, read = [], own_table.read_typed
    monkeypatch.setattr(own_table, "read_typed", lambda *a: reads.append(a[0]) or read(*a))
    sites = write_sites(tmp_path, two_tables())
    scenario = {"world": {"kind": "site-files", "path": sites, "label": "ill", "learner": "stump"}}

    def sweep():
        where = {"backend": "inprocess", "out": tmp_path / "out", "trials": 2}
        return pacwire.sweep(scenario, {"options.rounds": [1, 2]}, protocols="fedavg", **where)

    sweep()
    assert len(reads) == 2
    assert "Reused 4 of 4" in sweep().notes[0]
    write_sites(tmp_path, two_tables() | {"south.parquet": site_frame(2).assign(dose=0.5)})
    assert not sweep().notes


def test_the_size_limit_follows_the_memory(tmp_path, monkeypatch):
    import psutil

    sites = write_sites(tmp_path, two_tables())
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Memory", (), {"total": 4e5}))
    with pytest.raises(InputError, match=r"Site north: .* the limit is 1,000\. .*node's memory"):
        run(sites)


def test_privacy_is_real_recorded_and_covers_the_scores(tmp_path, monkeypatch, splits):
    monkeypatch.setenv("HOME", str(tmp_path))
    scales, gaussian = [], accountant.gaussian
    sites = write_sites(tmp_path, two_tables())
    private = {"privacy": 1, "schema": tmp_path / "schema.toml", "rivals": True}
    multiplier = accountant.noise_multiplier(1, 1e-5)
    monkeypatch.setattr(accountant, "gaussian", lambda s: scales.append(s) or gaussian(s))
    found = run(sites, None, **private)

    [result] = found.results
    assert (result.privacy["noise"], result.cost.examples_drawn, found.rivals) == ("secure", 0, [])
    assert found.known["total_rows"] == 0
    # A test row adds one to the confusion matrix and one to a histogram.
    assert scales.count(pytest.approx(multiplier * 2**0.5 * 2**16, rel=1e-4)) == 2
    assert "could be off by" in result.notes[-1]
    records = list((tmp_path / ".pacwire" / "privacy").glob("*.jsonl"))
    assert [len(each.read_text().splitlines()) for each in records] == [1, 1]

    again, local = run(sites, ["private-trees", "local"], learner="stump", **private).results
    assert (again.status, again.score, local.score) == ("refused", None, None)
    assert local.players[0].test_rows is None


def test_the_margin_of_a_private_score_matches_its_spread():
    metric = METRICS["auc"]
    rules = Privacy(epsilon=1.0)
    finished = SimpleNamespace(
        setting=SimpleNamespace(privacy=rules, metric=metric), trial=SimpleNamespace(seed=0)
    )
    layout, rng = score_layout(finished.setting), np.random.default_rng(0)
    scores, margins = [], []
    for seed in range(150):
        chances = rng.uniform(size=1000)
        predictions = Predictions(1 * (chances > 0.5), np.transpose([1 - chances, chances]))
        exact = layout.of(rng.uniform(size=1000) < chances, predictions)
        account = PrivacyAccount(rules, "north", partial(np.random.default_rng, seed))
        sums = account.release_test_sums(exact, layout.sensitivity)
        finished.trial.seed = seed
        scores.append(layout.score(sums))
        margins.append(_margin(list(map(layout.score, _simulate_jackknife(finished, sums, 1)))))
    assert np.mean(margins) == pytest.approx(2 * np.std(scores), rel=0.2)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["a.csv"], "either a table"),
        (["--player", "ward"], "--player cannot go with --sites"),
        (["--test", "a.csv"], "--test cannot go with --sites"),
        (["--privacy", "1"], "--privacy needs --schema"),
        (["--privacy", "1", "--set", "privacy.noise=seeded"], "the noise is real"),
        (["--backend", "inprocess", "--drop", "hue"], "No site has a column 'hue'"),
        (["--backend", "inprocess", "--hosts", "1"], "--hosts cannot go with --sites"),
    ],
)
def test_options_that_cannot_apply_are_refused(tmp_path, refused, arguments, expected):
    sites = write_sites(tmp_path, two_tables())
    assert expected in refused("tradeoff", "--sites", sites, "--label", "ill", *arguments)


def test_a_site_on_a_node_is_never_opened_in_process(tmp_path):
    with pytest.raises(InputError, match="Site north is on the node 'north'"):
        run(write_sites(tmp_path, two_tables(), on_nodes=True))


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("", "2 sites or more"),
        ("[[site]]\nname = 'A'\ntable = 'b.csv'", "two sites named 'A'"),
        ("[[site]]\nname = 'b'\ntable = './a.csv'", "the same table to 'a' and 'b'"),
        ("[[site]]\nname = 'b'\ntabel = 'b.csv'", "Did you mean 'table'"),
        ("[[site]]\nname = 'b'", "site 'b' has no table"),
        ("[[site]]\nname = 'b'\ntable = 3", "table must be a text"),
        ("[[site]\n", "not a TOML file"),
    ],
)
def test_a_bad_sites_file_is_refused(tmp_path, refused, second, expected):
    (sites := tmp_path / "s.toml").write_text(f"[[site]]\nname = 'a'\ntable = 'a.csv'\n{second}")
    assert expected in refused("tradeoff", "--sites", sites, "--label", "ill")


def test_the_command_prints_each_site_and_stores_a_report(tmp_path, cli):
    sites, out = write_sites(tmp_path, two_tables()), tmp_path / "out"
    how = ["--protocol", "one-shot", "--learner", "stump", "--backend", "inprocess", "--out", out]
    status, printed, _ = cli("tradeoff", "--sites", sites, "--label", "ill", *how)
    assert status == 0
    assert "vs local" in printed
    assert "error at site" in printed
    files = tmp_path / "north.csv", tmp_path / "south.parquet"
    assert "error at site" in cli("tradeoff", *files, "--label", "ill", *how[:-2], "--no-rivals")[1]
    assert "send-all" not in printed
    assert cli("report", out)[0] == 0
    assert "one-shot" in (out / "report.html").read_text()
