"""The best subnetwork of degree 1, by integer programming.

Each R-vertex picks one L-vertex, so the subnetwork is a set of stars. There are two kinds of binary
variable: z[e] is 1 if edge e is kept, and y[l, k] is 1 if L-vertex l keeps exactly k edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, csr_array, eye_array

from pacwire.kernels import Array
from pacwire.resilience.closed_forms import star

COST_UNIT = 2e-3  # times μ(1−μ)p: a thousandth of the infections that a lone edge adds


@dataclass(frozen=True)
class StarAssignment:
    """`picks` is None if time ran out first. No subnetwork adds fewer infections than `bound`."""

    picks: list[tuple[int, ...]] | None
    optimal: bool
    bound: float


def solve_assignment(
    neighbours: Sequence[Sequence[int]], mu: float, p: float, seconds: float
) -> StarAssignment:
    """Solve the program within `seconds`. `neighbours[r]` lists the L-vertices that r can pick."""
    right = np.repeat(np.arange(len(neighbours)), [*map(len, neighbours)])
    names, left, degree = np.unique(
        np.concatenate(neighbours), return_inverse=True, return_counts=True
    )
    owner = np.repeat(np.arange(len(names)), degree + 1)
    k = np.concatenate([np.arange(most + 1) for most in degree])

    # Infections beyond the spontaneous ones, in units that suit the solver's tolerances.
    added = np.where(k > 0, star(k, mu, p) - (k + 1) * mu, 0)
    if (unit := COST_UNIT * mu * (1 - mu) * p) == 0:
        return StarAssignment([(each[0],) for each in neighbours], True, 0)

    def sums(group: Array, weights: Array | int = 1) -> csr_array:
        return csr_array((weights * np.ones(len(group)), (group, np.arange(len(group)))))

    rows = [
        ([sums(right), None], 1, 1),  # each R-vertex keeps one edge
        ([None, sums(owner)], 1, 1),  # each L-vertex has one load
        ([sums(left), sums(owner, -k)], 0, 0),  # which is the number of its kept edges
        ([eye_array(len(left)), sums(left).T @ sums(owner, k == 0)], 0, 1),  # z ≤ 1 − y[l, 0]
    ]
    heights = len(neighbours), len(names), len(names), len(left)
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
    least = np.full(len(neighbours), np.inf)
    np.minimum.at(share, owner[k > 0], added[k > 0] / k[k > 0])
    np.minimum.at(least, right, share[left])
    bound = max(float(least.sum()), unit * (solved.get("mip_dual_bound") or 0))
    if solved.x is None:
        return StarAssignment(None, False, bound)
    picks: list[tuple[int, ...]] = [
        (name,) for name in names[left[solved.x[: len(left)] > 0.5]].tolist()
    ]
    return StarAssignment(picks, solved.status == 0, bound)
