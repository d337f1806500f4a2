"""The formats that networkx reads. Attributes that are never used are taken out first."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

import networkx as nx

from pacwire.errors import InputError
from pacwire.files.networks.request import MOST_LINES, WEIGHTS, Pairs, Request

_GML_PAIR = re.compile(r'^\s*#.*|([^\s\[\]"]+)\s+("[^"]*"|[^\s\[\]"]+)', re.MULTILINE)
_GML_KEYS = ("id", "label", "source", "target", "directed", "bipartite")


def through_networkx(
    path: Path, kind: str, parse: Callable[[str], Any], text: str, request: Request
) -> Pairs:
    try:
        graph = parse(text)
    except InputError:
        raise
    except (ET.ParseError, nx.NetworkXError, json.JSONDecodeError) as error:
        raise InputError(f"{path} is not a readable {kind} file: {error}.") from None
    except Exception as error:  # the parsers raise many kinds
        raise InputError(f"{path} is not a readable {kind} file.") from error
    notes = [WEIGHTS] if re.search(r"""(?m)\bweight["'= ]|^\s*value \d""", text) else []
    if len({weight for *_, weight in graph.edges(data="weight")}) > 1:
        notes = [WEIGHTS]
    if graph.is_directed():
        notes.append("Read the directed edges as undirected.")
    return Pairs(f"a {kind} file", _ends(path, graph, request.bipartite), notes)


def _ends(path: Path, graph: Any, bipartite: bool) -> Iterator[Sequence[str]]:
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


def graphml(text: str) -> Any:
    root = ET.fromstring(text.lstrip())
    keys = root.findall("{*}key")
    sides = {key.get("id") for key in keys if key.get("attr.name") == "bipartite"}
    _prune(root, lambda tag, e: tag in ("key", "data") and e.get("key", e.get("id")) not in sides)
    return nx.parse_graphml(ET.tostring(root))


def gexf(text: str) -> Any:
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


def gml(text: str) -> Any:
    bare = _GML_PAIR.sub(lambda pair: pair[0] if pair[1] in _GML_KEYS else "", text)
    # As a multigraph, or a repeated edge would be an error.
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", bare, count=1), label=None)


def node_link(text: str) -> Any:
    document = json.loads(text)
    edges = "links" if "links" in document else "edges"
    names = [node.get("id", number) for number, node in enumerate(document["nodes"])]
    document["nodes"] = [
        node | {"id": name} for node, name in zip(document["nodes"], names, strict=True)
    ]
    return nx.node_link_graph(document | {"multigraph": True}, edges=edges)


def pajek(text: str) -> Any:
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
            labels = {cells[0]: cells[1] for cells in map(_words, body) if len(cells) > 1}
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


def _words(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
