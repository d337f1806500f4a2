"""The options of `federated-trees`."""

from pydantic import Field

from pacwire.protocol import ProtocolOptions
from pacwire.protocol.options import PositiveCount


class FederatedTreesOptions(ProtocolOptions):
    min_rows: PositiveCount = Field(
        default=5,
        description="a site reports nothing about a leaf, bin or class with fewer of its rows",
    )
    coverage: float = Field(
        default=0.95,
        gt=0,
        le=1,
        description="the share of the residual that the sites still asked must hold; 1 asks all",
    )
    boosting_rounds: PositiveCount = Field(default=1000, description="the most rounds of boosting")
