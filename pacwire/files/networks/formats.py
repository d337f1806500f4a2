"""Detects a network file's format, by its first lines or its name, and calls its reader."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

from pacwire.errors import InputError, suggest
from pacwire.files.networks import adjacency
from pacwire.files.networks.edge_list import read_edge_list
from pacwire.files.networks.lines import LineReader
from pacwire.files.networks.options import MOST_LINES, NamedEdges, NetworkOptions
from pacwire.files.text import read_text, strip_code_fence, suffix_of

CHARACTERS_INSPECTED = 5_000
# For each format, its files' suffixes and a pattern for how they begin.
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
UNSUPPORTED = {
    "DIMACS": r"(c\b[^\n]*\n\s*)*p +\w+ +\d+ +\d+",
    "Graphviz DOT": r"(strict +)?(di)?graph\b[^\n]*\{",
    "UCINET DL": r"dl\s+n[rc]? *=",
}


def read_named_edges(path: Path, options: NetworkOptions) -> NamedEdges:
    notes: list[str] = []
    text = strip_code_fence(read_text(path, options.encoding, notes))
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text))
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines.")
    pairs = _read_as(path, text, _detect_format(path, text, options), options)
    pairs.notes[:0] = notes
    return pairs


def _detect_format(path: Path, text: str, options: NetworkOptions) -> str | None:
    """A key of `FORMATS`, or None for plain text, which may be an edge list or a matrix."""
    if options.format:
        if named := [name for name in FORMATS if name.lower() == options.format.lower()]:
            return named[0]
        raise InputError(f"Unknown format {options.format!r}. {suggest(options.format, FORMATS)}")

    start = text[:CHARACTERS_INSPECTED].lstrip()

    def begins(pattern: str | None) -> bool:
        return bool(pattern and re.match(pattern, start, re.IGNORECASE))

    unsupported = next((name for name, pattern in UNSUPPORTED.items() if begins(pattern)), None)
    if not unsupported and (suffix_of(path) == ".metis" or _is_metis(path, text)):
        unsupported = "METIS"
    if unsupported:
        raise InputError(
            f"{path} is a {unsupported} file, which cannot be read. Save it as an edge list."
        )
    by_text = [name for name, (_, pattern) in FORMATS.items() if begins(pattern)]
    by_name = [name for name, (suffixes, _) in FORMATS.items() if suffix_of(path) in suffixes]
    return next(iter(by_text + by_name), None)


def _is_metis(path: Path, text: str) -> bool:
    """METIS gives the numbers of vertices and edges, then each vertex's neighbours on a line."""
    sizes = re.match(
        r"(?:%.*\n)*[ \t]*(\d{1,9})[ \t]+(\d{1,9})(?:[ \t]+[01]{1,3}(?:[ \t]+\d+)?)?[ \t\r]*\n",
        text,
    )
    if not sizes:
        return False
    vertices, edges = int(sizes[1]), int(sizes[2])
    spare_lines = text.count("\n", sizes.end()) + 1 - vertices
    if not 0 <= spare_lines <= 2:
        return False
    neighbours = [line.split() for line in text[sizes.end() :].splitlines()]
    if sum(map(len, neighbours)) != 2 * edges:  # it may have weights
        return suffix_of(path) == ".graph" and len(set(map(len, neighbours))) > 2
    arcs = {(str(u), v) for u, row in enumerate(neighbours, 1) for v in row}
    return all((v, u) in arcs for u, v in arcs)


def _read_as(path: Path, text: str, name: str | None, options: NetworkOptions) -> NamedEdges:
    if name in ("GEXF", "GraphML", "GML", "Pajek", "node-link"):
        from pacwire.files.networks import markup

        options.refuse(f"a {name} file", "header", "source", "separator")
        parse = markup.PARSERS[name]
        return markup.read_with_networkx(path, name, parse, text, options)
    if name == "matrix-market":
        options.refuse("a Matrix Market file", "header", "source", "separator")
        return adjacency.read_matrix_market(path, text, options)
    if name == "records":
        options.refuse("JSON", "header", "separator")
        from pacwire.files.records import read_json

        cells = read_json(path, text, is_header=lambda _: True).to_csv(index=False)
        return read_edge_list(
            path, LineReader(path, cells, ","), replace(options, header=True), False
        )
    lines = LineReader(path, text, options.text_format.delimiter)
    may_detect = name is None and options.source is None and options.header is None
    is_matrix = may_detect and adjacency.looks_like_matrix([row for _, row in lines.top])
    if is_matrix or name == "adjacency-matrix":
        options.refuse("an adjacency matrix", "header", "source")
        return adjacency.read_matrix(path, lines, options)
    if name in ("SIF", "adjacency-list"):
        kind = "a SIF file" if name == "SIF" else "an adjacency list"
        options.refuse(kind, "header", "source")
        return adjacency.read_adjacency_list(lines, kind, skip=name == "SIF")
    is_konect_bipartite = re.match(r"\s*%\s*bip\b", text) is not None
    return read_edge_list(path, lines, options, two_sided=is_konect_bipartite)
