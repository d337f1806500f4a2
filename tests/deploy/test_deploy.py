import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, start, wait_for

validate = runpy.run_path(ROOT / "deploy" / "validate.py")
CHECKS = {"aws.yaml": validate["check_launcher"], "rayjob.yaml": validate["check_rayjob"]}


@pytest.mark.parametrize(
    ("name", "right", "wrong", "complaint"),
    [
        ("aws.yaml", "idle_timeout_minutes", "idle_minutes", "idle_minutes"),
        ("aws.yaml", "VolumeSize", "VolumeSise", "VolumeSise"),
        ("aws.yaml", "head_node_type: head", "head_node_type: top", "head_node_type"),
        ("aws.yaml", "127.0.0.1", "0.0.0.0", "public"),
        ("aws.yaml", "      UserData: *time_limit\n", "", "no time limit"),
        ("rayjob.yaml", "limits", "limit", "limit"),
        ("rayjob.yaml", "minReplicas: 1", "minReplicas: 9", "minReplicas"),
        ("rayjob.yaml", "mode: token", "mode: disabled", "token"),
        ("rayjob.yaml", "version: v2", "version: v1", "autoscaler"),
    ],
)
def test_a_file_passes_until_it_is_spoilt(name, right, wrong, complaint):
    text = (ROOT / "deploy" / name).read_text()
    CHECKS[name](yaml.safe_load(text))
    with pytest.raises(Exception, match=complaint):
        CHECKS[name](yaml.safe_load(text.replace(right, wrong)))


def test_a_closed_schema_refuses_a_misspelt_key_at_any_depth():
    schema = {"properties": {"groups": {"items": {"properties": {"name": {}}}}}}
    closed, check = validate["closed"](schema), validate["jsonschema"].validate
    check({"groups": [{"name": "a"}]}, closed)
    with pytest.raises(Exception, match="nmae"):
        check({"groups": [{"nmae": "a"}]}, closed)


# It stands in for `ray` and for `python3 aws_account.py`. It logs each call, fails those that match
# FAIL up to FAILS times, and hangs on one matching HANG.
STAND_IN = """#!/bin/sh
printf '%s\\n' "$*" >> "$LOG"
case "$*" in
$FAIL) [ "$(grep -cxF -- "$*" "$LOG")" -gt "$FAILS" ] ;;
$HANG) exec sleep 60 ;;
*.py\\ create*) touch "$3/aws.yaml" ;;
esac
"""


@pytest.fixture
def launch(tmp_path):
    for program in "ray", "python3", "rsync", "ssh":
        (tmp_path / program).write_text(STAND_IN)
        (tmp_path / program).chmod(0o755)
    (log := tmp_path / "log").touch()

    def steps():
        pattern = r"^up|^down|^rsync-up|(?<=ray job )\w+|(?<=account\.py )\w+"
        return re.findall(pattern, log.read_text(), re.MULTILINE)

    def call(**faults):
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        own = {"PATH": path, "LOG": str(log), "PACWIRE_RETRY_SECONDS": "0", "FAILS": "99"}
        own["TMPDIR"] = str(tmp_path)
        command = ["sh", ROOT / "deploy" / "aws.sh", "s3://bucket"]
        return start(command, env=os.environ | own | faults, stderr=subprocess.PIPE), steps

    return call


STARTED = "check create up rsync-up submit"


@pytest.mark.parametrize(
    ("faults", "status", "expected"),
    [
        ({}, 0, f"{STARTED} logs status down delete"),
        ({"FAIL": "*.py check*"}, 1, "check"),
        ({"FAIL": "*.py create*"}, 1, "check create delete"),
        ({"FAIL": "up*"}, 1, "check create up down delete"),
        ({"FAIL": "*submit*"}, 1, f"{STARTED} down delete"),
        ({"FAIL": "*logs*", "FAILS": "2"}, 0, f"{STARTED} logs logs logs status down delete"),
        ({"FAIL": "*logs*"}, 1, STARTED + 20 * " logs" + " down delete"),
        ({"FAIL": "*status*"}, 1, f"{STARTED} logs status down delete"),
        ({"FAIL": "down*"}, 0, f"{STARTED} logs status down delete"),
        ({"FAIL": "*.py delete*", "FAILS": "1"}, 0, f"{STARTED} logs status down delete delete"),
    ],
)
def test_the_cluster_always_goes_down(launch, tmp_path, faults, status, expected):
    script, steps = launch(**faults)
    assert "BILLING" not in script.communicate(timeout=30)[1]
    assert (script.wait(), steps()) == (status, expected.split())
    assert not list(tmp_path.glob("pacwire-*"))


@pytest.mark.parametrize(("failing", "warned"), [("*.py delete*", True), ("*.py *te *", False)])
def test_it_warns_of_billing_only_if_a_node_was_asked_for(launch, failing, warned):
    script, _ = launch(FAIL=failing)
    errors = script.communicate(timeout=30)[1]
    assert (script.wait(), "BILLING" in errors) == (1, warned)
    assert Path(shlex.split(errors)[-1]).is_dir()  # for the command that it advises


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_goes_down_when_interrupted(launch, stop):
    script, steps = launch(HANG="*logs*")
    wait_for(lambda: "logs" in steps())
    script.send_signal(stop)
    script.communicate(timeout=50)  # less than the step would hang for
    assert script.wait() > 128
    assert steps() == f"{STARTED} logs down delete".split()


@pytest.mark.parametrize(
    ("given", "start_of_command"),
    [([], "sweep experts"), (["--trials", "5"], "sweep experts"), (["run", "a"], "run a --addr")],
)
def test_the_job_runs_the_command_and_keeps_its_new_files(tmp_path, given, start_of_command):
    (tmp_path / "pacwire").write_text('#!/bin/sh\necho "$@"; sleep 0.05; echo made > new.model\n')
    (tmp_path / "pacwire").chmod(0o755)
    (work := tmp_path / "work").mkdir()
    (work / "input.csv").touch()
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["sh", ROOT / "deploy" / "job.sh", tmp_path / "out", *given]
    printed = subprocess.check_output(command, cwd=work, env=os.environ | {"PATH": path}, text=True)
    assert printed.startswith(start_of_command)
    assert " ".join(given) in printed
    assert [path.name for path in (tmp_path / "out" / "files").iterdir()] == ["new.model"]
