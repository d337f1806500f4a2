"""The option that tells the center how many players may be adversaries."""

from pydantic import Field

from pacwire.protocol import ProtocolOptions
from pacwire.protocol.options import Count


class AdversaryBound(ProtocolOptions):
    """A world copies this bound to `setting.adversaries`, where protocols read it."""

    adversaries: Count | None = Field(
        default=None, description="the most adversaries to allow for; by default the world's number"
    )
