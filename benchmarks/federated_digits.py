"""The four averaging protocols and top-k at their defaults, with a small CNN on the digits.

python benchmarks/federated_digits.py [TRIALS]
"""

import sys
from statistics import fmean

from sklearn.datasets import load_digits
from torch import nn

import pacwire

PROTOCOLS = ["fedavg", "fedprox", "scaffold", "fedadam", "fedavg(update=top-k)"]


def cnn():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(72, 10)
    )


if __name__ == "__main__":
    digits = load_digits()
    run = pacwire.tradeoff(
        (digits.images[:, None] / 16, digits.target),
        model=cnn,
        protocols=PROTOCOLS,
        settings={"options.clients": 5, "options.rounds": 60},
        trials=int(sys.argv[1]) if sys.argv[1:] else 3,
        backend="inprocess",
        rivals=False,
    )
    print(f"trained centrally: {fmean(each.reference_error for each in run.of('fedavg')):.1%}")
    for name in PROTOCOLS:
        errors = [each.test_error for each in run.of(name)]
        uplink = fmean(each.uplink_bits for each in run.of(name))
        links = fmean(each.cost.link_bits for each in run.of(name))
        print(
            f"{name:22} error {fmean(errors):.1%} (at worst {max(errors):.1%}), "
            f"{uplink:,.0f} bits up, {links:,.0f} link bits"
        )
