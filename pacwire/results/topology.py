"""What a finished run would cost on a real network. docs/counting.md gives the model."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

from pacwire.errors import InputError, some_of, suggest
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol.ledger import CENTER, Ledger, LedgerEntry, RelayedPost, entries_of

NetworkSource: TypeAlias = "str | os.PathLike[str] | nx.Graph"
NAMED = ("broadcast", "star", "tree")
HUB = "center"


@dataclass(frozen=True, kw_only=True)
class NetworkCost:
    """Bits times the links they cross, the link that carries most, and the time on the wire."""

    network: str
    bit_hops: int
    busiest_link: str
    busiest_link_bits: int
    seconds: float


class Topology:
    def __init__(
        self, network: NetworkSource, parties: Sequence[Any], latency: float, bandwidth: float
    ) -> None:
        if not (0 <= latency < math.inf and bandwidth > 0):
            raise InputError("The latency must be 0 seconds or more, and the bandwidth above 0.")
        self._latency = latency
        self._bandwidth = bandwidth
        self._name = "graph" if isinstance(network, nx.Graph) else os.fspath(network)
        self._medium = Broadcast() if self._name == "broadcast" else _routes(network, parties)

    def price(self, ledger: Ledger) -> NetworkCost:
        carried = np.zeros(len(self._medium.links), np.int64)
        seconds = 0.0
        waited = Counter[tuple[int, str, bool]]()
        reached: dict[int, Mask] = {}
        for entry, _ in entries_of(ledger):
            if entry.direction == "local":
                continue
            bits, hops = self._medium.carry(entry, reached)
            carried += bits
            # Entries that travel together, such as a request and the posts it needs, wait once.
            is_separate = bool(entry.relayed and entry.relayed.between_rounds)
            leg = entry.round, entry.direction, is_separate
            seconds += max(hops - waited[leg], 0) * self._latency
            seconds += int(bits.max()) / self._bandwidth
            waited[leg] = max(waited[leg], hops)
        return NetworkCost(
            network=self._name,
            bit_hops=int(carried.sum()),
            busiest_link=self._medium.links[int(carried.argmax())] if carried.any() else "",
            busiest_link_bits=int(carried.max()),
            seconds=seconds,
        )


class Broadcast:
    """One channel that everybody hears."""

    links: Sequence[str] = ("shared channel",)

    def carry(self, entry: LedgerEntry, reached: dict[int, Mask]) -> tuple[Indices, int]:
        return np.array([entry.totals().get("total_bits", 0)]), 0 if entry.relayed else 1


class Routes:
    """The shortest paths from the center. A link is named by its far end, in depth-first order."""

    def __init__(self, graph: Any, root: Any, vertices: Sequence[Any]) -> None:
        tree = nx.bfs_tree(graph, root)
        nodes = list(nx.dfs_preorder_nodes(tree, root))
        place = {node: i for i, node in enumerate(nodes)}
        parents = {child: parent for parent, child in tree.edges}
        self.links = [f"{parents.get(node)}–{node}" for node in nodes]
        self._places = np.array([place[node] for node in vertices])
        sizes = dict.fromkeys(nodes, 1)
        for node in reversed(nodes[1:]):
            sizes[parents[node]] += sizes[node]
        self._ends = np.array([i + sizes[node] for i, node in enumerate(nodes)])
        self._depth = _distances(tree, root, vertices)

    def carry(self, entry: LedgerEntry, reached: dict[int, Mask]) -> tuple[Indices, int]:
        """The bits on each link, and the most hops that any of them make.

        `reached` marks, for each post, the links down which it has already been relayed.
        """
        receivers = entry.players if entry.audience is None else entry.audience
        hops = int(self._depth[receivers].max())
        used = self._beyond(receivers, 1) > 0
        if entry.relayed:
            return self._relay(entry.relayed, used, reached), hops
        if entry.audience is not None:
            # The center's own post has no link bits: it is relayed when it is read.
            bits_each = entry.totals().get("link_bits", 0) // len(entry.audience)
            return bits_each * used, hops
        return self._beyond(entry.players, entry.amounts.get("total_bits", 0)), hops

    def _relay(self, post: RelayedPost, used: Mask, reached: dict[int, Mask]) -> Indices:
        """A reply is not sent down a link that it came up, and no link carries a post twice."""
        authors = np.asarray(post.authors)
        bits = np.broadcast_to(post.bits, authors.shape)
        by_players = authors != CENTER
        came_up = self._beyond(authors[by_players], bits[by_players])
        earlier = reached.get(post.place, np.zeros_like(used))
        reached[post.place] = earlier | used
        carried: Indices = (bits.sum() - came_up) * (used & ~earlier)
        return carried

    def _beyond(self, players: Indices, amounts: int | Indices) -> Indices:
        """For each link, the sum of the amounts of the players on its far side."""
        own = np.zeros(len(self._ends) + 1, np.int64)
        np.add.at(own, self._places[players] + 1, amounts)
        running = own.cumsum()
        beyond: Indices = running[self._ends] - running[:-1]
        beyond[0] = 0  # the center is at the far end of no link
        return beyond


def _distances(graph: Any, source: Any, targets: Sequence[Any]) -> Indices:
    lengths = nx.single_source_shortest_path_length(graph, source)
    return np.array([lengths[target] for target in targets])


def _routes(network: NetworkSource, parties: Sequence[Any]) -> Routes:
    if isinstance(network, str) and network in NAMED:
        hub = object() if HUB in parties else HUB
        nodes = [hub, *parties]
        children = 2 if network == "tree" else len(parties)
        graph = nx.Graph((nodes[i // children], node) for i, node in enumerate(parties))
        return Routes(graph, hub, parties)
    name, graph = _graph(network)
    names = [str(party) for party in parties]
    if missing := [party for party in names if party not in graph]:
        raise InputError(f"{name} has no vertex for player {some_of(missing)}.")
    root = next((node for node in graph if node.casefold() == HUB), names[0])
    reached = nx.node_connected_component(graph, root)
    if cut_off := [party for party in names if party not in reached]:
        raise InputError(f"{name} is disconnected: no path joins {root!r} to {some_of(cut_off)}.")
    return Routes(graph, root, names)


def _graph(network: NetworkSource) -> tuple[str, Any]:
    from pacwire.files.networks.graphs import read_graph

    if isinstance(network, nx.Graph):
        name = "The graph"
        given = network
    elif Path(name := os.fspath(network)).suffix or Path(name).exists():
        given = read_graph(network)
    else:
        raise InputError(f"Unknown network {name!r}. {suggest(name, NAMED)} Or name a graph file.")
    # Sorted, so that the order of the edges cannot change which of two equal routes is taken.
    graph = nx.Graph(sorted(tuple(sorted(map(str, edge))) for edge in given.edges()))
    graph.add_nodes_from(map(str, given))
    return name, graph
