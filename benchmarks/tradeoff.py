"""Bits to learn tables across sites: python benchmarks/tradeoff.py TABLE:LABEL... [--harsh].

Ten sites with label skew, default settings, and the geometric mean of three seeds. `--harsh` adds
noise that differs by site, sites that drop out, and adversaries.
"""

import sys
from statistics import fmean, geometric_mean

import pacwire

HARSH = {
    "noise": {"world.noise": [site / 30 for site in range(10)]},
    "dropout": {"world.dropout": 0.3},
    "adversaries": {"world.adversaries": 2},
}


def row(name, results):
    reached = [each.to_target for each in results if each.to_target is not None]
    to_target = f"{geometric_mean(reached):,.0f}" if reached else "never"
    return (
        f"  {name:15} within a point at {to_target:>10} ({len(reached)} of {len(results)}); stops "
        f"at {geometric_mean([max(each.cost.total_bits, 1) for each in results]):>10,.0f} with "
        f"error {fmean(each.test_error for each in results):.1%}"
    )


def measure(table, label, world, settings):
    found = pacwire.tradeoff(table, label=label, settings=settings, trials=3)
    print(f"{table}, {world}: pooled {fmean(r.reference_error for r in found.results):.1%}")
    for name in dict.fromkeys(each.protocol for each in found.results):
        print(row(name, found.of(name)), flush=True)


if __name__ == "__main__":
    worlds = HARSH if "--harsh" in sys.argv else {"usual": {}}
    for argument in sys.argv[1:]:
        for world, settings in worlds.items() if ":" in argument else ():
            measure(*argument.rsplit(":", 1), world, settings)
