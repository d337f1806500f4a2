"""Tables and results at URIs. `make rehearse` does the same against a real S3 server."""

import gzip
import json
from unittest import mock

import pandas as pd
import pytest
from helpers import SAMPLES

from pacwire.errors import InputError, PacwireError
from pacwire.files import folder as folder_module
from pacwire.files.folder import Folder
from pacwire.files.joining.names import name_sites
from pacwire.files.size_limit import limits_for_memory
from pacwire.files.table import read_table
from pacwire.files.uris import without_keys

KEYS = "AKIA123:hush%2Fhush@"


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """A folder on disk that answers to s3://KEYS@bucket, and only with those keys."""
    from pyarrow import fs

    def from_uri(uri):
        assert uri.startswith(f"s3://{KEYS}bucket")
        return fs.LocalFileSystem(), f"{tmp_path}{uri.partition('@bucket')[2].partition('?')[0]}"

    monkeypatch.setattr(fs, "FileSystem", mock.Mock(from_uri=from_uri))
    monkeypatch.setattr(fs, "_ensure_filesystem", lambda system, **_: system)
    return f"s3://{KEYS}bucket"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://key:se/cr+et@bucket/a", "s3://bucket/a"),
        ("'s3://key:secret@bucket' and s3://k:s@other", "'s3://bucket' and s3://other"),
        ("abfs://:password@account/a?sv=1&sig=abc", "abfs://account/a?sv=1&sig=***"),
        ("s3://bucket/me@home?endpoint_override=localhost:9000", None),
        ("notes: me@home?key=1", None),
    ],
)
def test_keys_are_taken_out_and_nothing_else(given, shown):
    assert without_keys(given) == (shown or given)


def test_a_file_an_archive_and_a_parquet_folder_are_read_from_a_uri(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "site": ["a", "a", "b"]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress((tmp_path / "t.csv").read_bytes()))
    frame.to_parquet(tmp_path / "parts", partition_cols=["site"])
    for name in "t.csv", "t.csv.gz", "parts":
        assert read_table((tmp_path / name).as_uri()).digest() == read_table(frame).digest()


def test_errors_and_notes_name_the_uri_and_not_its_copy(tmp_path):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "old.csv").write_bytes("x,y\né,1\n".encode("cp1252"))
    uri = tmp_path.as_uri()
    for name, cause in ("empty.csv", " is empty"), ("absent.csv", ": No such file"):
        with pytest.raises(InputError, match=f"^{uri}/{name}{cause}"):
            read_table(f"{uri}/{name}")
    assert read_table(f"{uri}/old.csv").notes[0].startswith(f"{uri}/old.csv is not UTF-8")


def test_a_file_over_the_limit_is_not_downloaded():
    with (
        mock.patch("pyarrow.fs.copy_files", side_effect=AssertionError),
        limits_for_memory(1000),
        pytest.raises(InputError, match="larger than the limit"),
    ):
        read_table((SAMPLES / "sites.csv").as_uri())


def test_a_site_is_named_without_keys_or_options():
    tables = [f"s3://{KEYS}{name}/north.csv?endpoint_override=10.0.0.1:80" for name in "ab"]
    assert list(name_sites(tables)) == ["a/north", "b/north"]


def test_keys_are_neither_printed_nor_stored(cli, bucket, tmp_path):
    pd.read_csv(SAMPLES / "sites.csv").sample(200, random_state=0).to_csv(
        tmp_path / "t.csv", index=False
    )
    sweep = ["tradeoff", f"{bucket}/t.csv", "--label", "failed", "--player", "site", "--json"]
    sweep += ["--learner", "logistic", "--protocol", "local", "--vary", "epsilon=0.1"]
    sweep += ["--backend", "inprocess", "--out", f"{bucket}/run"]
    first, second = cli(*sweep), cli(*sweep)
    assert (first[0], second[0]) == (0, 0), first
    assert "Reused 1 of 1 trial from s3://bucket/run." in second[2]
    stored = [json.loads(path.read_text()) for path in tmp_path.glob("run/trials/*.json")]
    assert stored[0]["scenario"]["world"]["path"] == "s3://bucket/t.csv"
    assert "hush" not in str([first, second, stored])


@pytest.mark.parametrize("start", [["report"], ["tradeoff", "--label", "y"]])
def test_an_error_shows_no_keys(refused, start):
    message = refused(*start, f"nowhere://{KEYS}bucket/run")
    assert "nowhere://bucket/run" in message
    assert "hush" not in message


@pytest.fixture
def failing(tmp_path, monkeypatch):
    """Makes a folder whose first writes fail with these errors."""
    monkeypatch.setattr(folder_module, "RETRY_SECONDS", 0)

    def make(*errors):
        folder = Folder(tmp_path)
        effects = [*(OSError(f"AWS Error {error} during PutObject") for error in errors), None]
        folder._write = mock.Mock(side_effect=effects)
        return folder

    return make


def test_a_write_outlasts_an_outage_and_says_so_once(failing, caplog):
    (folder := failing("NETWORK_CONNECTION", "SLOW_DOWN")).write("a.json", b"{}")
    assert folder._write.call_count == 3
    assert caplog.text.count("does not answer") == 1


def test_a_denied_write_is_not_tried_again(failing):
    with pytest.raises(PacwireError, match="ACCESS_DENIED"):
        failing("ACCESS_DENIED").write("a.json", b"{}")


def test_an_outage_that_lasts_is_an_error(failing, monkeypatch):
    monkeypatch.setattr(folder_module, "OUTAGE_MINUTES", -1)
    with pytest.raises(PacwireError, match="NETWORK_CONNECTION"):
        failing("NETWORK_CONNECTION").write("a.json", b"{}")
