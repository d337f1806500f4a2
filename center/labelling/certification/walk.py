"""The audit that carries the guarantee: pass labels in order, until too many are caught wrong.

Let B be the errors allowed, c the allowance and p the audit rate. List the walked items whose
frozen label is wrong. An item joins the list before its coin is tossed, so the list's coins are
independent with probability p, however the ranking adapted. To pass more than B errors, the walk
needs B + 1 tails before head number c + 1: at most c heads in the first B + c + 1 coins. The audit
rate is chosen so that this has probability δ. Stopping sooner for any reason only passes fewer.
"""

import math

import numpy as np

from pacwire.center.labelling.certification.stored import CheckpointPart, StoredIndices, StoredMask
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.hashing import chance
from pacwire.learning.sample import Indices
from pacwire.randomness import key

# A larger allowance needs more audits, and a smaller one stops the walk further short of B errors.
ALLOWANCE_PER_ROOT = 0.75


def audit_rate(errors_allowed: int, allowance: int, delta: float) -> float:
    """The least p for which P(Binomial(B + c + 1, p) ≤ c) ≤ δ."""
    from scipy.special import betainccinv

    return float(betainccinv(allowance + 1, errors_allowed + 1, delta))


class WalkBlock(CheckpointPart):
    """Items in the order of the walk, with their frozen labels and their coins."""

    tasks: StoredIndices
    labels: StoredIndices
    is_audited: StoredMask

    @property
    def audits(self) -> Indices:
        return self.tasks[self.is_audited]


class Walk(CheckpointPart):
    """A job's one walk. `block` is the one whose audits are with the expert."""

    allowance: int
    audit_rate: float
    catches: int = 0
    blocks: int = 0
    block: WalkBlock | None = None

    @staticmethod
    def start(errors_allowed: int, delta: float) -> "Walk":
        allowance = math.floor(ALLOWANCE_PER_ROOT * math.sqrt(errors_allowed))
        return Walk(allowance=allowance, audit_rate=audit_rate(errors_allowed, allowance, delta))

    @property
    def is_over(self) -> bool:
        return self.catches > self.allowance

    @property
    def errors_ahead(self) -> float:
        """How many more wrong labels the walk expects to meet before it ends."""
        return (self.allowance + 1 - self.catches) / self.audit_rate

    def open_block(
        self, tasks: Indices, labels: Indices, seed: int, most_audits: float
    ) -> WalkBlock:
        """Freeze these labels in this order, and only then toss a coin for each.

        The coins are hashes, so no version of any library changes them. If there are too many
        heads, the block ends with the last one allowed: a rule that looks at no later coin.
        """
        self.blocks += 1
        coins = chance(key(seed, "audits"), np.full(len(tasks), self.blocks), tasks)
        is_audited = coins < self.audit_rate
        kept = np.cumsum(is_audited) - is_audited < most_audits
        self.block = WalkBlock(tasks=tasks[kept], labels=labels[kept], is_audited=is_audited[kept])
        return self.block

    def close_block(self, expert: Indices) -> tuple[Indices, Indices]:
        """Count the block's catches, and return the tasks that pass, with their labels."""
        assert self.block is not None
        block, self.block = self.block, None
        answers = expert[block.tasks]
        is_catch = block.is_audited & ((answers != block.labels) | (answers == NO_LABEL))
        catches_so_far = self.catches + np.cumsum(is_catch)
        passes = ~block.is_audited & (catches_so_far <= self.allowance)
        self.catches = min(self.catches + int(is_catch.sum()), self.allowance + 1)
        return block.tasks[passes], block.labels[passes]
