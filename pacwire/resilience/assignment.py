"""The best subnetwork of degree 1, by integer programming.

Each R-vertex picks one L-vertex, so the subnetwork is a set of stars. z marks each kept edge, and
y[l, k] marks that l serves exactly k.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, csr_array, eye_array

from pacwire.kernels import Array
from pacwire.resilience.closed_forms import star


@dataclass(frozen=True)
class Assignment:
    """`picks` is None if time ran out first. No subnetwork adds fewer infections than `bound`."""

    picks: list[tuple[int, ...]] | None
    optimal: bool
    bound: float


def assign(options: Sequence[Sequence[int]], mu: float, p: float, seconds: float) -> Assignment:
    right = np.repeat(np.arange(len(options)), [*map(len, options)])
    names, left, degree = np.unique(
        np.concatenate(options), return_inverse=True, return_counts=True
    )
    owner = np.repeat(np.arange(len(names)), degree + 1)
    k = np.concatenate([np.arange(most + 1) for most in degree])

    # Infections beyond the spontaneous ones, in units that suit the solver's tolerances.
    added = np.where(k > 0, star(k, mu, p) - (k + 1) * mu, 0)
    if (unit := 2e-3 * mu * (1 - mu) * p) == 0:
        return Assignment([(each[0],) for each in options], True, 0)

    def sums(group: Array, weights: Array | int = 1) -> csr_array:
        return csr_array((weights * np.ones(len(group)), (group, np.arange(len(group)))))

    rows = [
        ([sums(right), None], 1, 1),  # each R-vertex keeps one edge
        ([None, sums(owner)], 1, 1),  # each L-vertex has one load
        ([sums(left), sums(owner, -k)], 0, 0),  # which is the number of its kept edges
        ([eye_array(len(left)), sums(left).T @ sums(owner, k == 0)], 0, 1),  # z ≤ 1 − y[l, 0]
    ]
    heights = len(options), len(names), len(names), len(left)
    lower, upper = (np.repeat([row[side] for row in rows], heights) for side in (1, 2))
    solved = milp(
        np.concatenate([np.zeros(len(left)), added / unit]),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(block_array([row[0] for row in rows]), lower, upper),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    # Each R-vertex adds at least its share of the cheapest star that it could be in.
    share = np.full(len(names), np.inf)
    least = np.full(len(options), np.inf)
    np.minimum.at(share, owner[k > 0], added[k > 0] / k[k > 0])
    np.minimum.at(least, right, share[left])
    bound = max(float(least.sum()), unit * (solved.get("mip_dual_bound") or 0))
    if solved.x is None:
        return Assignment(None, False, bound)
    picks: list[tuple[int, ...]] = [
        (name,) for name in names[left[solved.x[: len(left)] > 0.5]].tolist()
    ]
    return Assignment(picks, solved.status == 0, bound)
