"""A paper's comparison: your model and your compressor beside the standard methods.

It needs PyTorch, and writes uplink.pdf and table.tex. docs/comparing-methods.md explains it.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from torch import nn

import pacwire
from pacwire import Variant


def cnn():
    return nn.Sequential(
        nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 6 * 6, 10)
    )


class ScaledSign:
    """One bit for each number, and their mean size (Karimireddy et al. 2019)."""

    def encode(self, values, rng):
        return values > 0, np.abs(values).mean()

    def decode(self, code, size):
        is_positive, scale = code
        return np.where(is_positive, scale, -scale)


digits = load_digits()
methods = [
    Variant("fedavg", "FedAvg"),
    Variant("fedprox", "FedProx", mu=1.0),
    Variant("scaffold", "SCAFFOLD"),
    Variant("fedadam", "FedAdam"),
    Variant("fedavg", "Top-k, 5%", update="top-k", kept=0.05),
    Variant("fedavg", "Scaled sign (ours)", update=ScaledSign()),
]
training = {"clients": 5, "rounds": 20, "local_steps": 2, "rate": 0.1}
run = pacwire.tradeoff(
    (digits.images[:, None] / 16, digits.target),
    model=cnn,
    protocols=methods,
    settings={"world.players": 20, "world.skew": 0.3, "options": training},
    reference=None,
    target=0.15,
    trials=5,
    backend="inprocess",
)
run.figure("uplink").savefig("uplink.pdf")
Path("table.tex").write_text(run.to_latex("uplink"))
print(run.table("uplink").to_string(index=False))
