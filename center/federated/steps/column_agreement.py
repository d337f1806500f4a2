"""The two rounds in which sites that have no declared schema agree on their columns.

The columns must be known before any trial can be set up, so the sites exchange these same bytes
once beforehand. Each trial then sends them again through the channel, which charges them.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from pacwire.protocol import Network, Player, message

OWN_COLUMNS = "own columns"  # the key in a site's memory


@message
class OwnColumns:
    discloses: ClassVar[str] = "column names and categories"
    description: bytes


@message
class DescribeColumns:
    def answer(self, me: Player) -> OwnColumns:
        return OwnColumns(me.memory[OWN_COLUMNS])


@message
class UseColumns:
    agreed: bytes

    def answer(self, me: Player) -> None:
        """The site has already read its table in this way."""


def after_agreeing(agreed: bytes, protocol: Callable[[Network], Any], net: Network) -> Any:
    with net.phase("columns"):
        net.broadcast(DescribeColumns())
        net.broadcast(UseColumns(agreed))
    return protocol(net)
