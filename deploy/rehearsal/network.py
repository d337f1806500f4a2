"""Hosts in Linux namespaces, on a bridge that has no route out. It needs root.

Each host has its own address, processes, home and /tmp. They share only installed software.
Everything ends with the rehearsal's own PID namespace.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SUBNET = "10.77.0"
HOME = "/run/home"
LOGS = Path("/run/logs")
PATIENCE_SECONDS = 900
NAMESPACES = ["--net", "--mount", "--uts", "--pid"]
UNSHARE = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "--kill-child"]
# Commands get this environment and no other, so the user's own cloud keys cannot reach them.
ENVIRONMENT = {
    "HOME": HOME,
    "LANG": "C.UTF-8",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONPATH": str(HERE / "offline"),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": "200000000",
    # With Ray's defaults, its processes starve or time out on a busy machine.
    "RAY_enable_worker_prestart": "0",
    "RAY_worker_niceness": "0",
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_worker_register_timeout_seconds": "300",
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
}


def isolate(*programs):
    """Run this script again in new namespaces, and make the bridge there."""
    if os.environ.get("PACWIRE_REHEARSAL") != "isolated":
        if missing := [name for name in ("ip", "nsenter", *programs) if not shutil.which(name)]:
            sys.exit(f"The rehearsal needs {', '.join(missing)} on the PATH.")
        if os.geteuid() != 0:
            sys.exit("The rehearsal makes network namespaces, so it needs root.")
        os.environ["PACWIRE_REHEARSAL"] = "isolated"
        # The shell stays as process 1, and collects the processes that Ray leaves to it.
        script = ["bash", "-c", '"$@"; exit', "bash", sys.executable, "-u", *sys.argv]
        os.execvp("unshare", [*UNSHARE, *script])
    if list(psutil.net_if_addrs()) not in ([], ["lo"]):
        sys.exit("This is not a new network namespace. Unset PACWIRE_REHEARSAL.")
    shell(f"""
        mount -t tmpfs rehearsal /run; mkdir {LOGS}
        ip link add name bridge0 type bridge; ip link set bridge0 up
    """)


def shell(script):
    subprocess.run(["bash", "-ec", script], check=True)


def wait_until(condition, what, every=0.2):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {PATIENCE_SECONDS} seconds for {what}.")
        time.sleep(every)
    return value


class Command:
    """A command that was started on a host."""

    def __init__(self, words, log, environment):
        self._files = [log.with_suffix(".out"), log.with_suffix(".err")]
        with self._files[0].open("w") as out, self._files[1].open("w") as err:
            self.process = psutil.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=environment
            )

    @property
    def output(self):
        return self._files[0].read_text()

    @property
    def printed(self):
        return "".join(file.read_text(errors="replace") for file in self._files)

    def wait_for(self, text):
        wait_until(lambda: self.process.poll() is not None or text in self.printed, repr(text))
        if text not in self.printed:
            raise RuntimeError(f"A command ended without saying {text!r}:\n{self.printed}")

    def finish(self, status=0):
        if (found := self.process.wait(PATIENCE_SECONDS)) != status:
            raise RuntimeError(f"A command ended with {found}, not {status}:\n{self.printed}")
        return self


class Host:
    def __init__(self, name, number, environment):
        self.name = name
        self.address = f"{SUBNET}.{number}"
        self.environment = ENVIRONMENT | environment
        self._commands = 0
        self._unshare = psutil.Popen(
            [*UNSHARE, "bash", "-ec", self._boot_script()], stdout=subprocess.PIPE
        )
        if not self._unshare.stdout.readline():
            raise RuntimeError(f"The host {name} did not start.")
        [self._first_process] = self._unshare.children()
        self._proc = Path(f"/proc/{self._first_process.pid}")
        # Packets of at most 1,500 bytes, so that headers are counted as on a real link.
        shell(f"""
            ip link add name {name} type veth peer name eth0 gso_max_segs 1 netns {self._proc.name}
            ip link set dev {name} master bridge0 up
        """)
        self.run(f"ip addr add {self.address}/24 dev eth0; ip link set eth0 up; ip link set lo up")

    def _boot_script(self):
        folders = [ROOT, Path(sys.prefix), *map(Path, os.get_exec_path())]
        # A program's libraries lie beside its bin folder.
        software = {each.parent if each.name == "bin" else each for each in folders}
        under_tmp = [shlex.quote(str(each)) for each in software if Path("/tmp") in each.parents]
        return f"""
            hostname {self.name}
            mount -t tmpfs own /run; mkdir {HOME} /run/old
            mount -t tmpfs own /dev/shm
            mount --bind /tmp /run/old; mount -t tmpfs own /tmp
            for kept in {" ".join(under_tmp)}; do
                mkdir -p "$kept"; [ ! -d "/run/old${{kept#/tmp}}" ] ||
                    mount --bind "/run/old${{kept#/tmp}}" "$kept"
            done
            umount /run/old
            printf '127.0.0.1 localhost\\n{self.address} {self.name}\\n' > /run/hosts
            mount --bind /run/hosts /etc/hosts
            [ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf
            echo started; sleep infinity & wait
        """

    def start(self, script, **environment):
        """Start a shell command in the host's home folder."""
        self._commands += 1
        enter = ["nsenter", "--target", self._proc.name, *NAMESPACES]
        return Command(
            [*enter, "bash", "-ec", f"cd; {script}"],
            LOGS / f"{self.name}-{self._commands}",
            self.environment | environment,
        )

    def run(self, script, **environment):
        return self.start(script, **environment).finish()

    def path(self, name=""):
        """The host's file, as seen from outside it. A relative name starts at its home."""
        return self._proc / "root" / Path(HOME, name).relative_to("/")

    def set_link(self, state):
        shell(f"ip link set dev {self.name} {state}")

    def link_bytes(self):
        """The bytes that the host has sent and received, by the link's own counters."""
        counters = psutil.net_io_counters(pernic=True)[self.name]
        return counters.bytes_recv, counters.bytes_sent  # as the bridge's end of the link sees it

    def attempts_to_leave(self):
        """How many times a process here asked for an address that is not on the bridge."""
        names, counts = (self._proc / "net/snmp").read_text().splitlines()[:2]
        return int(counts.split()[names.split().index("OutNoRoutes")])

    def switch_off(self):
        self._unshare.kill()  # which takes the host's first process, and so all of them, along


class Checks:
    """Prints each check as it is made. A failure is reported by the exit status, at the end."""

    def __init__(self):
        self._outcomes = []

    def __call__(self, claim, holds):
        self._outcomes.append(bool(holds))
        print("ok    " if holds else "FAILED", claim)

    def exit(self):
        print(f"{sum(self._outcomes)} passed, {self._outcomes.count(False)} failed")
        sys.exit(0 if all(self._outcomes) else 1)
