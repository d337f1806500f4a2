"""What aws.sh uploads and allows. `make rehearse-aws` runs it whole, against a mock of AWS."""

import importlib
import io
import json
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml
from helpers import ROOT

with mock.patch.object(sys, "path", [str(ROOT / "deploy"), *sys.path]):
    account = importlib.import_module("aws_account")
    uploads = importlib.import_module("uploads")

OUT = "s3://results/run"
CONFIG = (ROOT / "deploy" / "aws.yaml").read_text()
SITE = '[[site]]\nname = "north"\ntable = "s3://north/rows.parquet"\n'


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's working folder."""
    (folder := tmp_path / "home").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def aws(tmp_path, monkeypatch):
    """A stand-in for the account, with an image set in aws.yaml."""
    session = mock.MagicMock(region_name="us-west-2")
    session.get_partition_for_region.return_value = "aws"
    session.client().describe_vpcs.return_value = {"Vpcs": [{"VpcId": "vpc-1"}]}
    session.client().list_objects_v2.side_effect = lambda Prefix, **_: {  # noqa: N803
        "KeyCount": int("absent" not in Prefix)
    }
    (tmp_path / "aws.yaml").write_text(CONFIG.replace("YOUR-UBUNTU-24-04", "1"))
    monkeypatch.setattr(account, "HERE", tmp_path)
    monkeypatch.setattr(account, "session", lambda config: session)
    monkeypatch.setattr(account, "urlopen", lambda *_, **__: io.BytesIO(b"203.0.113.7\n"))
    monkeypatch.delenv("PACWIRE_SSH_FROM", raising=False)
    return session


def write(*names, text="x\n"):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def names_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_only_the_package_is_taken_from_the_checkout(home, monkeypatch):
    write("untracked.csv", "build/big.py", "center/notes.xlsx", "center/a/b.py", "pacwire/t.toml")
    write("pyproject.toml", text=(ROOT / "pyproject.toml").read_text())
    monkeypatch.setattr(uploads, "ROOT", home)
    taken = set(map(str, uploads.source_files()))
    assert taken == {*uploads.BUILD_FILES, "center/a/b.py", "pacwire/t.toml"}


def test_the_files_that_a_command_names_are_uploaded_and_no_others(home, tmp_path):
    named = ["a b.csv", "t/test.csv", "mine.py", "parts.parquet/site=a/0.parquet"]
    write(*named, "other.csv", "label/0.parquet", "parts.parquet/notes.txt", tmp_path / "far.csv")
    write("s/near.csv", text="x\n")
    write("s/study.toml", text='[world]\npath = "near.csv"\ntest = "../t/test.csv"\n')
    typed = "options.custom.note='a b' $(date); \\"
    arguments = ["tradeoff", "a b.csv", "parts.parquet", "s/study.toml", "--label", "label"]
    arguments += ["--protocol", "mine.py:run", "--set", typed]
    given = [*arguments, f"--test={home}/t/test.csv", "../far.csv"]
    uploads.stage(uploads.plan_job(OUT, given), run := tmp_path / "run")
    far = str(tmp_path / "far.csv").lstrip("/")
    assert names_in(run / "job") == {*named, far, "s/near.csv", "s/study.toml", ".command"}
    command = shlex.split((run / "job" / ".command").read_text())
    assert command[command.index(OUT) + 1 :] == [*arguments, "--test=t/test.csv", far]


def test_the_rights_cover_only_what_the_job_names(aws, home, tmp_path):
    write("sites.toml", text=SITE)
    arguments = ["tradeoff", "--sites", "sites.toml", "--test", "s3://data/test.csv"]
    assert account.main("check", tmp_path / "run", f"{OUT}/", *arguments) == 0
    parameters = json.loads((tmp_path / "run" / "plan.json").read_text())["parameters"]
    assert {key: value.replace("arn:aws:s3:::", "") for key, value in parameters.items()} == {
        "Buckets": "data,results",
        "Written": "results/run,results/run/*",
        "Read": "results/run,results/run/*,data/test.csv,data/test.csv/*",
        "SiteBuckets": "north",
        "SiteTables": "north/rows.parquet,north/rows.parquet/*",
        "WorkersRead": "true",
        "WorkerTypes": "m6i.xlarge",
        "Vpc": "vpc-1",
        "SshFrom": "203.0.113.7/32",
    }
    template = yaml.safe_load((ROOT / "deploy" / "aws-access.yaml").read_text())
    assert parameters.keys() == template["Parameters"].keys()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["results"], "s3://BUCKET/PATH"),
        (["s3://key:hush@results/run"], "no keys"),
        (["s3://results/*"], "none of"),
        ([OUT, "tradeoff", "s3://key:hush@data/t.csv"], "no keys"),
        ([OUT, "tradeoff", "s3://data/absent.csv"], "nothing at s3://data/absent.csv"),
        ([OUT, "tradeoff", "absent.csv"], "absent.csv: No such file"),
        ([OUT, "tradeoff", "--sites", "labelled.toml"], "and no node"),
        ([OUT, "run", "escapes.toml"], "cannot be uploaded"),
        ([OUT, "run", "broken.toml"], "not TOML"),
        ([OUT, "run", "blocks", "--out=elsewhere"], "Leave out --out"),
    ],
)
def test_a_job_that_cannot_run_is_refused_in_a_line(aws, home, tmp_path, capsys, arguments, cause):
    write("labelled.toml", text=f'{SITE}node = "north"\n')
    write("escapes.toml", text='[world]\npath = "../aws.yaml"\n')
    write("broken.toml")
    assert account.main("check", tmp_path / "run", *arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "hush" not in line


def test_missing_credentials_and_a_missing_image_are_named(aws, tmp_path, capsys):
    aws.get_credentials.return_value = None
    assert account.main("check", tmp_path, OUT) == 2
    assert "no AWS credentials" in capsys.readouterr().err
    (tmp_path / "aws.yaml").write_text(CONFIG)
    assert account.main("check", tmp_path, OUT) == 2
    assert "Set both ImageId" in capsys.readouterr().err


def test_ssh_is_not_opened_if_our_address_is_unknown(aws, monkeypatch):
    monkeypatch.setattr(account, "urlopen", mock.Mock(side_effect=OSError("timed out")))
    with pytest.raises(uploads.Refused, match="Set PACWIRE_SSH_FROM"):
        account.ssh_source()
    monkeypatch.setenv("PACWIRE_SSH_FROM", "203.0.113.0/24")
    assert account.ssh_source() == "203.0.113.0/24"


@pytest.mark.parametrize(("started_at", "minutes"), [(0, 240), (3 * 3600, 60), (5 * 3600, 0)])
def test_every_node_ends_at_the_same_time(tmp_path, started_at, minutes):
    made = dict.fromkeys(["Firewall", "HeadProfile", "WorkerProfile"], "")
    config = account.launcher_config(yaml.safe_load(CONFIG), tmp_path, made, deadline=4 * 3600)
    stand_ins = f'date() {{ echo {started_at}; }}; shutdown() {{ echo "$@"; }}\n'
    for node in account.node_configs(config).values():
        command = ["/bin/sh", "-c", stand_ins + node["UserData"]]
        assert subprocess.check_output(command, env={"PATH": ""}, text=True) == f"-h +{minutes}\n"
