"""The names that pacwire.claims.probes imports."""

from pacwire.center.crowd.steps.worker_pool import Vote as Poll
from pacwire.center.crowd.steps.worker_pool import WorkerPool as Pool

__all__ = ["Poll", "Pool"]
