"""Options that describe a crowd or the buyer's terms, and so belong to no one protocol."""

from pydantic import Field

from pacwire.protocol.options import Count, PositiveCount, ProtocolOptions


class TaskLimit(ProtocolOptions):
    task_limit: PositiveCount | None = Field(
        default=None, description="the most labels that one worker may give"
    )


class GoldBudget(ProtocolOptions):
    gold: Count | None = Field(
        default=None,
        description="true labels that you have or will pay for; unset, gold-quiz takes 20",
    )


class TopWorkers(ProtocolOptions):
    """A setting's `best_noise` is the mean noise rate of the best `top` workers."""

    top: PositiveCount = Field(default=1, description="how many workers to select")
