"""Starting a command's sites when they are first needed, and ending them with the command."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

from pacwire.errors import InputError
from pacwire.files.sites_file import SiteEntry
from pacwire.runtime.sites import InProcessSites, SiteGroup

_open: ContextVar[Callable[[tuple[SiteEntry, ...]], SiteGroup]] = ContextVar("open")


@contextmanager
def holding_sites(cluster: Callable[[], AbstractContextManager[None]] | None) -> Iterator[None]:
    """Inside the block, `open_sites` starts sites on the `cluster` or, with None, in this process.

    Nothing starts until it is called, and everything that it started ends with the block.
    """
    groups: dict[tuple[SiteEntry, ...], SiteGroup] = {}

    def start(entries: tuple[SiteEntry, ...]) -> SiteGroup:
        if entries not in groups:
            if cluster is None:
                groups[entries] = InProcessSites(entries)
            else:
                from pacwire.runtime.site_actors import SiteActors

                stack.enter_context(cluster())
                groups[entries] = SiteActors(entries)
            stack.callback(groups[entries].close)
        return groups[entries]

    with ExitStack() as stack:
        stack.callback(_open.reset, _open.set(start))
        yield


def open_sites(entries: tuple[SiteEntry, ...]) -> SiteGroup:
    if (start := _open.get(None)) is None:
        raise InputError("Sites that open their own tables are for tradeoff, run and sweep.")
    return start(entries)
