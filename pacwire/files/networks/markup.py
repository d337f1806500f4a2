"""Reads GraphML, GEXF, GML, Pajek and node-link JSON with networkx.

Attributes that pacwire never uses are removed first, since networkx refuses many real ones.
"""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

import networkx as nx

from pacwire.errors import InputError
from pacwire.files.networks.options import MOST_LINES, WEIGHTS_NOTE, NamedEdges, NetworkOptions

_GML_PAIR = re.compile(r'^\s*#.*|([^\s\[\]"]+)\s+("[^"]*"|[^\s\[\]"]+)', re.MULTILINE)
_WEIGHT_ATTRIBUTE = re.compile(r"""\bweight["'= ]|^\s*value \d""", re.MULTILINE)
_GML_KEYS = ("id", "label", "source", "target", "directed", "bipartite")


def read_with_networkx(
    path: Path, kind: str, parse: Callable[[str], Any], text: str, options: NetworkOptions
) -> NamedEdges:
    try:
        graph = parse(text)
    except InputError:
        raise
    except (ET.ParseError, nx.NetworkXError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a readable {kind} file: {error}.") from None
    except Exception as error:  # the parsers raise many kinds
        raise InputError(f"{path} is not a readable {kind} file.") from error
    weights = {weight for *_, weight in graph.edges(data="weight")}
    notes = [WEIGHTS_NOTE] if len(weights) > 1 or _WEIGHT_ATTRIBUTE.search(text) else []
    if graph.is_directed():
        notes.append("Read the directed edges as undirected.")
    return NamedEdges(f"a {kind} file", _list_ends(path, graph, options.bipartite), notes)


def _list_ends(path: Path, graph: Any, bipartite: bool) -> Iterator[Sequence[str]]:
    """Every vertex, then every edge. Vertices are named by their labels, if those are distinct."""
    names = {node: str(label) for node, label in graph.nodes(data="label") if label}
    if len(set(names.values())) < len(graph):
        names = {node: str(node) for node in graph}
    sides = dict(graph.nodes(data="bipartite"))
    on_right = {
        node: bipartite and str(side).lower() in ("1", "true") for node, side in sides.items()
    }
    if bipartite and None in sides.values():
        raise InputError(f"{path}: give every vertex a 'bipartite' attribute, 0 for L and 1 for R.")
    yield from (("", names[node]) if on_right[node] else (names[node],) for node in graph)
    for u, v in graph.edges():
        if bipartite and on_right[u] == on_right[v]:
            raise InputError(f"{path}: {names[u]!r} and {names[v]!r} are joined, and on one side.")
        yield (names[v], names[u]) if on_right[u] else (names[u], names[v])


def _parse_graphml(text: str) -> Any:
    root = ET.fromstring(text.lstrip())
    keys = root.findall("{*}key")
    sides = {key.get("id") for key in keys if key.get("attr.name") == "bipartite"}
    _prune(root, lambda tag, e: tag in ("key", "data") and e.get("key", e.get("id")) not in sides)
    return nx.parse_graphml(ET.tostring(root))


def _parse_gexf(text: str) -> Any:
    root = ET.fromstring(text.lstrip())
    sides = {a.get("id") for a in root.findall(".//{*}attribute") if a.get("title") == "bipartite"}
    kept = ("graph", "nodes", "node", "edges", "edge", "attributes", "attvalues")
    _prune(root, lambda tag, e: tag not in kept and e.get("for", e.get("id")) not in sides)
    for element in root.iter():
        for name in ("start", "end", "weight"):
            element.attrib.pop(name, None)
        element.tag = "{http://www.gexf.net/1.2draft}" + element.tag.rpartition("}")[2]
    return nx.read_gexf(io.BytesIO(ET.tostring(root)))


def _prune(parent: ET.Element, is_unused: Callable[[str, ET.Element], bool]) -> None:
    parent[:] = [child for child in parent if not is_unused(child.tag.rpartition("}")[2], child)]
    for child in parent:
        _prune(child, is_unused)


def _parse_gml(text: str) -> Any:
    bare = _GML_PAIR.sub(lambda pair: pair[0] if pair[1] in _GML_KEYS else "", text)
    # As a multigraph, or a repeated edge would be an error.
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", bare, count=1), label=None)


def _parse_node_link(text: str) -> Any:
    document = json.loads(text)
    edges = "links" if "links" in document else "edges"
    names = [node.get("id", number) for number, node in enumerate(document["nodes"])]
    document["nodes"] = [
        node | {"id": name} for node, name in zip(document["nodes"], names, strict=True)
    ]
    return nx.node_link_graph(document | {"multigraph": True}, edges=edges)


def _parse_pajek(text: str) -> Any:
    """networkx needs a line for every vertex, merges equal labels, and knows no lists of arcs."""
    _, *sections = re.split(r"(?m)^\s*\*", re.sub(r"(?m)^\s*%.*", "", text))
    lines: list[str] = []
    labels = {}
    for section in sections:
        heading, *body = filter(str.strip, section.splitlines())
        kind, *sizes = heading.lower().split()
        if kind == "vertices" and not lines:
            if (count := int(sizes[0])) > MOST_LINES:
                raise InputError(f"The file has over {MOST_LINES:,} vertices, the limit.")
            first_side = int(sizes[1]) if len(sizes) > 1 else None
            labels = {cells[0]: cells[1] for cells in map(_split_quoted, body) if len(cells) > 1}
            lines = [f"*vertices {count}", *(f"{i} {i}" for i in range(1, count + 1)), "*edges"]
        elif kind in ("edges", "arcs"):
            lines += [" ".join(line.split()[:3]) for line in body]
        elif kind in ("edgeslist", "arcslist"):
            lines += [f"{u} {v}" for u, *others in map(str.split, body) for v in others]
        elif kind == "matrix":
            raise InputError("Pajek's *Matrix cannot be read. Save the network with *Edges.")
    graph = nx.parse_pajek(lines)
    nx.set_node_attributes(graph, labels, "label")
    if first_side is not None:
        nx.set_node_attributes(graph, {v: int(int(v) > first_side) for v in graph}, "bipartite")
    return graph


def _split_quoted(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]


PARSERS = {
    "GraphML": _parse_graphml,
    "GEXF": _parse_gexf,
    "GML": _parse_gml,
    "node-link": _parse_node_link,
    "Pajek": _parse_pajek,
}
