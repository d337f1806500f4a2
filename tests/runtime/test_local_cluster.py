"""The command's own cluster, watched from outside."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import PACWIRE, start

import pacwire

ADDRESS = re.compile(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def off_loopback(trace):
    return {ip for ip in ADDRESS.findall(trace) if not re.fullmatch(r"(::ffff:)?127\..*|::1", ip)}


def test_the_trace_check_can_fail():
    assert off_loopback('connect(3, {sin_addr=inet_addr("192.0.2.1")}, 16)') == {"192.0.2.1"}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_first_run_stays_on_loopback_and_prints_nothing_of_rays(tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,bind", "-o", trace]
    ran = subprocess.run(
        [*strace, *PACWIRE, "run", "blocks", "--json"],
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert ADDRESS.search(trace.read_text())
    assert off_loopback(trace.read_text()) == set()
    assert json.loads(ran.stdout)["results"][0]["success"]
    assert all(line.startswith("Trials on Ray") for line in ran.stderr.splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("waited_for", ["gcs_server", "ray::CenterActor"])
def test_ctrl_c_leaves_no_process(waited_for):
    command = [*PACWIRE, "run", "blocks", "--trials", "5000", "--hosts", "2"]
    run = start(command, stderr=subprocess.PIPE)
    started = set()
    while not any(name_of(process).startswith(waited_for[:15]) for process in started):
        assert run.poll() is None
        time.sleep(0.05)
        started |= set(run.children(recursive=True))
    os.killpg(run.pid, signal.SIGINT)
    while run.poll() is None:
        started |= set(run.children(recursive=True))
        time.sleep(0.05)
    assert run.returncode == 130
    assert "Traceback" not in run.stderr.read()
    alive = psutil.wait_procs(started, timeout=5)[1]
    assert [process for process in alive if name_of(process)] == []


def name_of(process):
    try:
        return "" if process.status() == psutil.STATUS_ZOMBIE else process.name()
    except psutil.NoSuchProcess:
        return ""


def test_a_start_that_fails_leaves_no_process_and_names_the_other_backend(monkeypatch):
    from pacwire.runtime import cluster

    strays = []

    def overloaded(_temp_dir, **options):
        assert all(name_of(stray) == "" for stray in strays)
        sleeper = [sys.executable, "-c", "import time; print(flush=True); time.sleep(60)"]
        strays.append(psutil.Popen([*sleeper, f"--dir={_temp_dir}/logs"], stdout=subprocess.PIPE))
        strays[-1].stdout.readline()
        raise RuntimeError("the GCS has become overloaded.")

    monkeypatch.setattr(cluster.ray, "init", overloaded)
    with pytest.raises(pacwire.PacwireError, match=r"overloaded\. --backend inprocess"):
        pacwire.run("blocks")
    assert [name_of(stray) for stray in strays] == ["", ""]
