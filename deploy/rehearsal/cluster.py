"""A head, two sites and an S3 server on one machine, with no shared disk: make rehearse.

Name protocols as arguments to measure their bytes too.
"""

import csv
import io
import json
import shlex
import shutil
import sys

from network import ENVIRONMENT, HERE, HOME, ROOT, SUBNET, Checks, Host, isolate
from traffic import HEAD_PORT, NODE_MANAGER_PORT, OBJECT_MANAGER_PORT, watch

HEAD = f"{SUBNET}.10:{HEAD_PORT}"
KEY = "rehearsal"
SECRET = "never-shown-3141"
BUCKET = f"s3://{KEY}:{SECRET}@results"
SETTINGS = {
    "PYTHONPATH": f"{ENVIRONMENT['PYTHONPATH']}:{ROOT}",
    "PACWIRE_CALLS": f"{HOME}/calls",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": "rehearsal-only",
    "AWS_ENDPOINT_URL": f"http://{SUBNET}.20:8333",
    "AWS_DEFAULT_REGION": "us-east-1",
}
RAY_START = (
    f"ray start --node-manager-port {NODE_MANAGER_PORT} --object-manager-port {OBJECT_MANAGER_PORT}"
    " --include-log-monitor false"
)
PACWIRE = "python -m pacwire"
MAKE_TABLE = f"python {shlex.quote(str(HERE / 'make_table.py'))}"
ROWS_PER_SITE = 150_000
COLUMNS = 15
# What a call may take beyond 1.5 times the ledger. Ray's envelope and TCP's headers alone come to
# more than the aim, so the rehearsal prints that figure and fails only above the limit.
AIM_PER_CALL = 1000
LIMIT_PER_CALL = 2000
SET_UP_PER_SITE = 30_000

check = Checks()


def start_s3(store):
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identity = {"name": KEY, "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    store.path("s3.json").write_text(json.dumps({"identities": [identity]}))
    return store.start(
        f"weed server -dir . -ip {store.address} -master.telemetry=false -s3 -s3.config s3.json "
        "-master.volumeSizeLimitMB 16 -volume.max 20"
    )


def start_ray(host, options):
    """Ray gives a node's agent 15 seconds to start, which a busy machine can miss."""
    host.run(f"for attempt in 1 2 3 4 5; do {RAY_START} {options} && exit; done; exit 1")


def open_bucket(host, script):
    """Run Python on the host, with the bucket as the pyarrow file system `s3`."""
    opening = f"from pyarrow import fs; s3, _ = fs.FileSystem.from_uri('{BUCKET}')"
    return host.run(f'python -c "{opening}; {script}"').output


def without_seconds(command):
    return [result | {"seconds": 0} for result in json.loads(command.output)["results"]]


def hosts_players(host):
    logs = host.path("/tmp/ray").glob("session_2*/logs/worker-*.out")
    return any("HostActor" in log.read_text() for log in logs)


def rehearse_job(head, sites, store):
    """A job as a cloud runs it: before any worker has joined, from a bucket and into it."""
    shutil.copy(ROOT / "pacwire/worlds/sample_files/sites.csv", head.path())
    open_bucket(head, "fs.copy_files('sites.csv', 'results/t.csv', destination_filesystem=s3)")
    study = "--label failed --player site --learner logistic --protocol one-shot --json"
    tradeoff = f"{PACWIRE} tradeoff {BUCKET}/t.csv {study} --out {BUCKET}/run --address {HEAD}"
    job = head.start(tradeoff)
    here = head.start(f"{PACWIRE} tradeoff sites.csv {study} --backend inprocess")
    job.wait_for("no CPUs")
    check("a cluster with no CPUs says so, and waits", job.process.poll() is None)

    store.set_link("down")
    for site in sites:
        start_ray(site, f"--address {HEAD} --num-cpus 1 --labels site={site.name}")
    job.wait_for("does not answer")
    store.set_link("up")
    job.finish()
    check(
        "the job outlasts an outage of S3, and equals the run in one process",
        without_seconds(job) == without_seconds(here.finish()),
    )
    check(
        "its players were on the workers, and none on the head",
        any(map(hosts_players, sites)) and not hosts_players(head),
    )

    again = head.start(tradeoff)
    refused = head.start(tradeoff.replace(SECRET, f"{SECRET}-wrong"))
    report = head.run(f"{PACWIRE} report {BUCKET}/run")
    check("running it again reuses the stored trial", "Reused 1 of 1" in again.finish().printed)
    page = open_bucket(head, "print(s3.open_input_stream('results/run/report.html').metadata())")
    check("the report is in the bucket, as a web page", "text/html" in page)
    refused.finish(status=2)
    check("a wrong secret is refused in one line", len(refused.printed.splitlines()) == 1)
    stored = open_bucket(
        head,
        "found = s3.get_file_info(fs.FileSelector('results/run', recursive=True)); "
        "print([s3.open_input_stream(each.path).read() for each in found if each.is_file])",
    )
    texts = [stored, *(command.printed for command in (job, again, report, refused))]
    check(
        "the keys in the URI are neither printed nor stored",
        "s3://results/t.csv" in stored and not any(SECRET in text for text in texts),
    )


def rehearse_sites(head, sites, other_protocols):
    """Each site's file exists on its own node alone. The center is on the head."""
    entries = []
    for seed, site in enumerate(sites):
        site.run(f"{MAKE_TABLE} rows.parquet {ROWS_PER_SITE} {COLUMNS} {seed}")
        entries.append(
            f'[[site]]\nname = "{site.name}"\nnode = "{site.name}"\ntable = "{HOME}/rows.parquet"\n'
        )
    head.path("sites.toml").write_text("\n".join(entries))
    check(
        "each file exists on its own node alone",
        not head.path("rows.parquet").exists()
        and len({site.path("rows.parquet").read_bytes() for site in sites}) == len(sites),
    )
    sent = measure(head, sites, "federated-trees", "--save-model model.pacwire")
    rows_size = len(sites) * ROWS_PER_SITE * COLUMNS * 2
    check(
        f"the sites sent {sent:,} bytes, under a quarter of their rows' {rows_size:,} at 16 bits",
        sent < rows_size / 4,
    )

    head.run(f"{MAKE_TABLE} new.parquet 2000 {COLUMNS} {len(sites)}")
    head.run(f"{PACWIRE} predict model.pacwire new.parquet --out predictions.csv")
    rows = list(csv.DictReader(io.StringIO(head.path("predictions.csv").read_text())))
    error = sum(row["prediction"] != row["outcome"] for row in rows) / len(rows)
    check(
        f"the saved model errs on {error:.1%} of new rows, where a guess errs on half", error < 0.1
    )
    for protocol in other_protocols:
        measure(head, sites, protocol)


def measure(head, sites, protocol, options=""):
    """Print one command's ledger beside the sites' links. Return the bytes that the sites sent."""
    head.path("calls").write_text("")
    with watch(sites[0]) as north, watch(sites[1]) as south:
        command = head.run(
            f"{PACWIRE} tradeoff --sites sites.toml --label outcome --protocol {protocol} "
            f"--no-rivals --json --address {HEAD} {options}"
        )
    [result] = json.loads(command.output)["results"]
    ledger = result["cost"]["link_bits"] // 8
    calls = head.path("calls").read_text().split().count("SiteActor")
    sent, received = north.sent + south.sent, north.received + south.received
    by_purpose = north.by_purpose + south.by_purpose
    print(f"\n{protocol}, {calls:,} calls to sites{'bytes':>{44 - len(protocol)}}  x ledger")
    for name, count in {
        "The ledger, link_bits / 8": ledger,
        "The links' counters, sent by sites": sent,
        "The links' counters, received by sites": received,
        "The links' counters, in all": sent + received,
        "  of which calls and their answers": by_purpose["calls"],
        "  of which Ray's upkeep": by_purpose["upkeep"],
    }.items():
        print(f"  {name:<48}{count:>14,}{count / ledger:>10.2f}")
    check(
        "the packets that were seen add up to the counters, within 1%",
        abs(by_purpose.total() - sent - received) <= 0.01 * (sent + received),
    )
    # Upkeep is left out: it grows with the time that the command takes, whatever is sent.
    excess = by_purpose["calls"] - 1.5 * ledger
    verdict = "within" if excess <= AIM_PER_CALL * calls else "over"
    print(f"       A call took {excess / calls:,.0f} bytes beyond 1.5 x the ledger:", end=" ")
    print(f"{verdict} the aim of {AIM_PER_CALL:,}.")
    check(
        f"that is within the limit of {LIMIT_PER_CALL:,} a call and {SET_UP_PER_SITE:,} a site",
        excess <= LIMIT_PER_CALL * calls + SET_UP_PER_SITE * len(sites),
    )
    return sent


def main():
    isolate("weed")
    store = Host("store", 20, {})
    head = Host("head", 10, SETTINGS)
    sites = [Host("north", 11, SETTINGS), Host("south", 12, SETTINGS)]
    s3 = start_s3(store)
    start_ray(
        head, f"--no-monitor --head --port {HEAD_PORT} --num-cpus 0 --include-dashboard false"
    )
    s3.wait_for("Start Seaweed S3 API Server")
    rehearse_job(head, sites, store)
    rehearse_sites(head, sites, sys.argv[1:])
    check(
        "no host tried to reach an address outside the rehearsal",
        not any(host.attempts_to_leave() for host in (store, head, *sites)),
    )
    check.exit()


if __name__ == "__main__":
    main()
