"""Telling a network file's format, by its name or its first lines."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from pacwire.errors import InputError, suggest
from pacwire.files.networks import adjacency
from pacwire.files.networks.edge_list import read_edge_list
from pacwire.files.networks.lines import Lines
from pacwire.files.networks.request import MOST_LINES, Pairs, Request
from pacwire.files.text import read_text, suffix_of

# For each format, its files' suffixes and how they begin.
FORMATS = {
    "GEXF": ((".gexf",), r"(<[?!].*?>\s*)*<gexf"),
    "GraphML": ((".graphml", ".xml"), r"(<[?!].*?>\s*)*<graphml"),
    "GML": ((".gml",), r"((creator|version|#)[^\n]*\n\s*)*graph\s*\["),
    "Pajek": ((".paj",), r"(%[^\n]*\n\s*)*\*(vertices|network)\b"),
    "matrix-market": ((".mtx",), r"%+\s*matrixmarket"),
    "node-link": (
        (),
        r'\{\s*"(directed|multigraph|graph|nodes|links|edges)"\s*:\s*(true|false|[\[{])',
    ),
    "records": ((".json", ".jsonl", ".ndjson"), r'(\[\s*)?\{\s*"'),
    "SIF": ((".sif",), None),
    "adjacency-list": ((".adjlist",), None),
    "adjacency-matrix": ((), None),
    "edge-list": ((), None),
}
UNREAD = {
    "DIMACS": r"(c\b[^\n]*\n\s*)*p +\w+ +\d+ +\d+",
    "Graphviz DOT": r"(strict +)?(di)?graph\b[^\n]*\{",
    "UCINET DL": r"dl\s+n[rc]? *=",
}


def read_pairs(path: Path, request: Request) -> Pairs:
    notes: list[str] = []
    text = re.sub(r"\r\n?", "\n", read_text(path, request.encoding, notes))
    text = unicodedata.normalize("NFC", text)
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines.")
    pairs = _read(path, text, _format(path, text, request), request)
    pairs.notes[:0] = notes
    return pairs


def _format(path: Path, text: str, request: Request) -> str | None:
    if request.format:
        if named := [name for name in FORMATS if name.lower() == request.format.lower()]:
            return named[0]
        raise InputError(f"Unknown format {request.format!r}. {suggest(request.format, FORMATS)}")

    def begins(pattern: str | None) -> bool:
        return bool(pattern and re.match(pattern, text[:5000].lstrip(), re.IGNORECASE))

    for name in (name for name, pattern in UNREAD.items() if begins(pattern)):
        raise InputError(f"{path} is a {name} file, which cannot be read. Save it as an edge list.")
    if suffix_of(path) == ".metis" or _is_metis(path, text):
        raise InputError(f"{path} is a METIS file, which cannot be read. Save it as an edge list.")
    by_text = [name for name, (_, pattern) in FORMATS.items() if begins(pattern)]
    by_name = [name for name, (suffixes, _) in FORMATS.items() if suffix_of(path) in suffixes]
    return next(iter(by_text + by_name), None)


def _is_metis(path: Path, text: str) -> bool:
    """It gives the numbers of vertices and edges, and then each vertex's neighbours on a line."""
    sizes = re.match(
        r"(?:%.*\n)*[ \t]*(\d{1,9})[ \t]+(\d{1,9})(?:[ \t]+[01]{1,3}(?:[ \t]+\d+)?)?[ \t\r]*\n",
        text,
    )
    if not sizes or not 0 <= text.count("\n", sizes.end()) + 1 - int(sizes[1]) <= 2:
        return False
    neighbours = [line.split() for line in text[sizes.end() :].splitlines()]
    if sum(map(len, neighbours)) != 2 * int(sizes[2]):
        return suffix_of(path) == ".graph" and len(set(map(len, neighbours))) > 2
    arcs = {(str(u), v) for u, row in enumerate(neighbours, 1) for v in row}
    return all((v, u) in arcs for u, v in arcs)


def _read(path: Path, text: str, name: str | None, request: Request) -> Pairs:
    if name in ("GEXF", "GraphML", "GML", "Pajek", "node-link"):
        from pacwire.files.networks import markup

        request.refuse(f"a {name} file", "header", "source", "separator")
        parse = getattr(markup, name.lower().replace("-", "_"))
        return markup.through_networkx(path, name, parse, text, request)
    if name == "matrix-market":
        request.refuse("a Matrix Market file", "header", "source", "separator")
        return adjacency.read_matrix_market(path, text, request)
    if name == "records":
        request.refuse("JSON", "header", "separator")
        from pacwire.files.cells import from_json

        cells = from_json(path, text, lambda _: True).to_csv(header=False, index=False)
        return read_edge_list(path, Lines(path, cells, ","), replace(request, header=True), False)
    lines = Lines(path, text, request.saved.delimiter)
    is_free = name is None and request.source is None and request.header is None
    if name == "adjacency-matrix" or (
        is_free and adjacency.looks_like_matrix([r for _, r in lines.top])
    ):
        request.refuse("an adjacency matrix", "header", "source")
        return adjacency.read_matrix(path, lines, request)
    if name in ("SIF", "adjacency-list"):
        kind = "a SIF file" if name == "SIF" else "an adjacency list"
        request.refuse(kind, "header", "source")
        return adjacency.read_lists(lines, kind, skip=name == "SIF")
    return read_edge_list(path, lines, request, two_sided=bool(re.match(r"\s*%\s*bip\b", text)))
