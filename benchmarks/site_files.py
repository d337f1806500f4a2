"""How `tradeoff --sites` scales: python benchmarks/site_files.py [--rounds N] [ROWS...].

The rows are made up, with 15 columns of numbers, in ten Parquet files. Ten sites on a local Ray
run `federated-trees` on them. The default sizes need 1.5 GB of disk and 8 GB of memory. Linux only.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from measure import peak_gb

SITES = 10
COLUMNS = 15


def write_sites(folder, rows):
    sections = []
    for site in range(SITES):
        rng = np.random.default_rng(site)
        points = rng.normal(site / SITES, size=(rows // SITES, COLUMNS))
        signal = points[:, 0] * points[:, 1] + np.sin(2 * points[:, 2]) + points[:, 3:].mean(axis=1)
        is_positive = signal + rng.logistic(0, 0.2, len(points)) > 1
        frame = pd.DataFrame(points).add_prefix("x").assign(y=np.where(is_positive, "yes", "no"))
        frame.to_parquet(folder / f"{site}.parquet")
        sections.append(f'[[site]]\nname = "site {site}"\ntable = "{site}.parquet"\n')
    (folder / "sites.toml").write_text("\n".join(sections))
    return folder / "sites.toml"


def peak_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def drive(sites_file, rounds):
    """Run the trial. The sites' actors are measured as it ends, before they are stopped."""
    import pacwire

    figures = {}

    def measure_sites(finished, total):
        children = psutil.Process().children(recursive=True) if finished == total else []
        if actors := [each for each in children if "ray::SiteActor" in " ".join(each.cmdline())]:
            assert len(actors) == SITES
            figures["sites' GB"] = sum(map(peak_of, actors))
            figures["sites' CPU seconds"] = sum(sum(each.cpu_times()[:2]) for each in actors)

    started = time.perf_counter()
    [result] = pacwire.tradeoff(
        sites=sites_file,
        label="y",
        protocols="federated-trees",
        settings={"options.boosting_rounds": rounds} if rounds else {},
        rivals=False,
        progress=measure_sites,
    ).results
    return figures | {
        "wall seconds": time.perf_counter() - started,
        "boosting rounds": result.details["boosting_rounds"],
        "link bits": result.cost.link_bits,
        "error": result.test_error,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10**6, 10**7])
    parser.add_argument("--rounds", type=int, help="the most rounds of boosting")
    arguments = parser.parse_args()
    table = pd.DataFrame()
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            driver, figures = peak_gb(drive, write_sites(Path(folder), rows), arguments.rounds)
        table[f"{rows:,} rows"] = {"driver's GB": driver} | figures
        print(f"{rows:,} rows: {driver:.2f} GB at the driver, {figures}", flush=True)
    table["ratio"] = table.iloc[:, -1] / table.iloc[:, 0]
    print(table.to_string(float_format="{:,.3f}".format))


if __name__ == "__main__":
    main()
