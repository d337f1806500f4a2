"""Link bits to learn a table across sites, where each protocol stops by itself.

    python benchmarks/tradeoff.py adult.csv:income spambase.csv:spam
    python benchmarks/tradeoff.py flights.csv:late --player carrier --drop cancelled --metric auc

Bits are the geometric mean over three seeds. The loss is the mean shortfall from the reference
model, in the metric. The ratio is the measured cost of `send-all` over the protocol's.

docs/bits.svg comes from adult.csv:income --trials 1 --figure docs/bits.svg.
"""

import argparse
from pathlib import Path
from statistics import fmean, geometric_mean

import pacwire
from pacwire.files.figures import figure_bytes, figure_kind
from pacwire.learning.metrics import METRICS
from pacwire.results.curve_figure import curve_figure

HARSH_WORLDS = {
    "noise": {"world.noise": [site / 30 for site in range(10)]},
    "dropout": {"world.dropout": 0.3},
    "adversaries": {"world.adversaries": 2},
}


def link_bits(results):
    return geometric_mean(max(result.cost.link_bits, 1) for result in results)


def describe(name, results, send_all_bits):
    metric = METRICS[results[0].metric]
    losses = [metric.loss(each.score) - metric.loss(each.reference_score) for each in results]
    by_seed = ", ".join(f"{loss:+.4f}" for loss in losses)
    line = f"  {name:16} loss {fmean(losses):+.4f} ({by_seed})"
    if (bits := link_bits(results)) > 1:
        line += f" at {bits:,.0f} link bits; send-all costs {send_all_bits / bits:.2f} times that"
    return line


def measure(table, label, world, settings, arguments):
    run = pacwire.tradeoff(
        table,
        label=label,
        player=arguments.player,
        drop=arguments.drop,
        metric=arguments.metric,
        protocols=arguments.protocol,
        settings=settings,
        trials=arguments.trials,
        backend=arguments.backend,
        out=arguments.out,
    )
    send_all = run.of("send-all")
    metric = METRICS[send_all[0].metric]
    reference = metric.format(fmean(result.reference_score for result in send_all))
    print(f"{table}, {label}, {world}: the reference model's {metric.title} is {reference}")
    for name in dict.fromkeys(result.protocol for result in run.results):
        print(describe(name, run.of(name), link_bits(send_all)), flush=True)
    if arguments.figure:
        arguments.figure.write_bytes(figure_bytes(curve_figure(run), figure_kind(arguments.figure)))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE:LABEL")
    parser.add_argument("--player", help="the column that names each row's site")
    parser.add_argument("--drop", action="append", default=[], help="a column to ignore")
    parser.add_argument("--metric", choices=METRICS)
    parser.add_argument("--protocol", action="append", help="by default, the usual ones")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--backend", choices=["ray", "inprocess"], default="ray")
    parser.add_argument("--harsh", action="store_true", help="with noise, dropouts, adversaries")
    parser.add_argument("--out", help="a folder that keeps the trials of one table")
    parser.add_argument("--figure", type=Path, help="draw score against link bits, to this file")
    arguments = parser.parse_args()
    for table in arguments.tables:
        for world, settings in (HARSH_WORLDS if arguments.harsh else {"usual": {}}).items():
            measure(*table.rsplit(":", 1), world, settings, arguments)


if __name__ == "__main__":
    main()
