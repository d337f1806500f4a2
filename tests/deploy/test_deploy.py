import os
import re
import runpy
import shlex
import signal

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


# It logs each call, fails those that match FAIL up to FAILS times, and hangs on one matching HANG.
STAND_IN = """#!/bin/sh
printf '%s\\n' "$*" >> "$LOG"
case "$*" in
$FAIL) [ "$(grep -cxF -- "$*" "$LOG")" -gt "$FAILS" ] ;;
$HANG) exec sleep 60 ;;
esac
"""


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "ray").write_text(STAND_IN)
    (tmp_path / "ray").chmod(0o755)
    (log := tmp_path / "log").touch()

    def steps():
        return re.findall(r"^up|^down|(?<=ray job )\w+", log.read_text(), re.MULTILINE)

    def call(*arguments, **faults):
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        own = {"PATH": path, "LOG": str(log), "PACWIRE_RETRY_SECONDS": "0", "FAILS": "99"}
        command = ["sh", ROOT / "deploy" / "aws.sh", "s3://bucket", *arguments]
        return start(command, env=os.environ | own | faults), steps

    return call


@pytest.mark.parametrize(
    ("faults", "status", "expected"),
    [
        ({}, 0, "up submit logs status down"),
        ({"FAIL": "up*"}, 1, "up down"),
        ({"FAIL": "*submit*"}, 1, "up submit down"),
        ({"FAIL": "*logs*", "FAILS": "2"}, 0, "up submit logs logs logs status down"),
        ({"FAIL": "*logs*"}, 1, "up submit" + 20 * " logs" + " down"),
        ({"FAIL": "*status*"}, 1, "up submit logs status down"),
        ({"FAIL": "down*", "FAILS": "1"}, 0, "up submit logs status down down"),
        ({"FAIL": "down*"}, 1, "up submit logs status down down down"),
    ],
)
def test_the_cluster_always_goes_down(launch, faults, status, expected):
    script, steps = launch(**faults)
    assert (script.wait(30), steps()) == (status, expected.split())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_goes_down_when_interrupted(launch, stop):
    script, steps = launch(HANG="*logs*")
    wait_for(lambda: "logs" in steps())
    script.send_signal(stop)
    assert script.wait(30) > 128
    assert steps() == ["up", "submit", "logs", "down"]


def test_an_argument_reaches_the_job_as_it_was_typed(launch, tmp_path):
    script, _ = launch("--set", typed := "options.custom.note='a b' $(date); \\")
    script.wait(30)
    [submitted] = [line for line in (tmp_path / "log").read_text().splitlines() if "submit" in line]
    assert shlex.split(submitted)[-3:] == ["s3://bucket", "--set", typed]
