"""How the center reaches the hosts that hold its players. Each family has its own envelope."""

from collections.abc import Mapping
from typing import Any, Protocol


class HostLost(BaseException):
    """A host died. Not an Exception, so that no protocol can carry on without its players."""


class Transport(Protocol):
    """Player i lives on host i mod `hosts`."""

    @property
    def hosts(self) -> int: ...

    def exchange(self, calls: Mapping[int, Any]) -> Mapping[int, Any]:
        """Make one call to each of these hosts, and wait for all of them."""
