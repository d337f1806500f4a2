"""The `resilience` commands."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from pacwire import resilience
from pacwire.cli.options import Encoding, Json, Separator, parse_value, spread
from pacwire.errors import InputError
from pacwire.files.export import as_csv
from pacwire.files.figures import FORMATS, figure_bytes, figure_kind, save_figure
from pacwire.files.writing import require_new, require_new_csv, require_new_folder, write_new

if TYPE_CHECKING:
    from pacwire.files.networks.graphs import Edges
    from pacwire.resilience import Score

FORMAT = 1
MOST_LISTED = 40

app = Typer(help="Score and optimise networks against contagion.", no_args_is_help=True)

EdgeFile = Annotated[Path, Argument(metavar="EDGES", help="An edge list, GraphML or GML file.")]
_MU = Option("--mu", metavar="M", help="A vertex's chance of being infected by itself.")
_P = Option("--p", metavar="P", help="An edge's chance of passing infection on.")
Mu = Annotated[float, _MU]
P = Annotated[float, _P]
Bipartite = Annotated[
    bool, Option("--bipartite", help="The two columns are separate sets of vertices, L then R.")
]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
]
Precision = Annotated[float, Option(metavar="E", help="Sample until the error is this small.")]
Seed = Annotated[int, Option(metavar="N", help="For sampling.")]
_DEGREE = Option(metavar="D", help="The edges of each R-vertex.")
_SIZE = Option("--n", metavar="N", help="The vertices on each side, or of a tree.")
Trees = Annotated[bool, Option("--trees", help="Search trees, in place of --degree.")]
NewEdges = Annotated[Path | None, Option(metavar="FILE", help="A new CSV file for the edges.")]
Drawn = Annotated[
    Path | None,
    Option(metavar="DIR|FILE", help="A folder for CSV, PNG and SVG, or one such file or a PDF."),
]


@dataclass
class Reading:
    header: Header = None
    source: Annotated[
        str | None, Option(metavar="COL", help="One end's column, by name or number.")
    ] = None
    target: Annotated[str | None, Option(metavar="COL", help="The other end's column.")] = None
    format: Annotated[
        str | None, Option(metavar="NAME", help="edge-list, adjacency-list or adjacency-matrix.")
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def edges(self, path: Path, bipartite: bool) -> "Edges":
        from pacwire.files.networks.graphs import read_edges
        from pacwire.files.networks.request import Request

        return read_edges(path, Request(bipartite, **vars(self)))


@app.command()
@spread
def score(
    edges: EdgeFile,
    reading: Reading,
    mu: Annotated[float | None, _MU] = None,
    p: Annotated[float | None, _P] = None,
    bipartite: Bipartite = False,
    standard_error: Precision = 1e-4,
    susceptibility: Annotated[
        bool, Option("--susceptibility", help="Also the mean size of one infection's outbreak.")
    ] = False,
    risks: Annotated[
        Path | None, Option(metavar="FILE", help="A new CSV file for each vertex's risk.")
    ] = None,
    thresholds: Annotated[
        str | None,
        Option(metavar="M0,M1,...", help="Threshold chances, in place of --mu and --p."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """The expected infected fraction: exact where that is affordable, and else sampled."""
    if (mu is None, p is None) != (bool(thresholds),) * 2:
        raise InputError("Give both --mu and --p, or else --thresholds.")
    if thresholds and (risks or susceptibility):
        raise InputError("--risks and --susceptibility need --mu and --p, not --thresholds.")
    if risks:
        require_new_csv(risks)
    graph = reading.edges(edges, bipartite)
    if mu is None or p is None:
        chances = parse_value(f"[{thresholds}]")
        if not (isinstance(chances, list) and all(isinstance(c, int | float) for c in chances)):
            raise InputError(
                f"--thresholds takes numbers, as in 0.6,0.01,0.39, not {thresholds!r}."
            )
        found = resilience.score_thresholds(
            graph, chances, standard_error=standard_error, seed=seed
        )
    else:
        found = resilience.score(graph, mu, p, standard_error=standard_error, seed=seed)
    document = {"read": graph.read, "mu": mu, "p": p, **asdict(found)}
    lines = [f"Infected: {_shown(found)} of {found.vertices:,} vertices and {found.edges:,} edges."]
    if susceptibility and p is not None:
        size, error = resilience.susceptibility(graph, p, seed=seed)
        document |= {"susceptibility": size, "susceptibility_error": error}
        lines += [f"Susceptibility: {size:.6g}" + (f" ± {error:.2g}." if error else " (exact).")]
    if risks and mu is not None and p is not None:
        ranked = sorted(
            resilience.risks(graph, mu, p, seed=seed).items(), key=lambda v: -v[1].value
        )
        rows = [(*(v if graph.two_sided else [v]), *risk) for v, risk in ranked]
        names = ["side", "vertex"] if graph.two_sided else ["vertex"]
        _write(rows, [*names, "risk", "standard_error"], risks)
        lines += [f"Wrote {risks}, highest risk first."]
    table = [[m.name, f"{m.components:,}", f"{m.vertices:,}"] for m in found.methods]
    _print(as_json, document, ["method", "components", "vertices"], table, lines)


@app.command()
@spread
def curve(
    edges: EdgeFile,
    reading: Reading,
    mu: Mu,
    points: Annotated[int, Option(metavar="N", help="Values of p, from 0 to 1.")] = 21,
    bipartite: Bipartite = False,
    standard_error: Precision = 1e-3,
    out: Drawn = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Infection against p, as a table and a plot."""
    graph = reading.edges(edges, bipartite)
    files = _files(out, "curve")
    found = resilience.curve(graph, mu, points, standard_error=standard_error, seed=seed)
    rows = list(zip(found.p, found.infected, found.standard_error, strict=True))
    lines = _save(files, found, rows, ["p", "infected", "standard_error"])
    table = [[f"{p:.4g}", f"{infected:.5f}", f"{error:.5f}"] for p, infected, error in rows]
    _print(
        as_json,
        {"read": graph.read, **asdict(found)},
        ["p", "infected", "standard error"],
        table,
        lines,
    )


@app.command()
def best(
    n: Annotated[int, _SIZE],
    mu: Mu,
    p: P,
    degree: Annotated[int | None, _DEGREE] = None,
    trees: Trees = False,
    out: NewEdges = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="A new .png, .svg or .pdf file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """The most resilient half-regular graph on n + n vertices, or tree on n."""
    _check_kind(degree, trees)
    if out:
        require_new_csv(out)
    if figure:
        require_new(figure)
        figure_kind(figure)
    found = resilience.best_tree(n, mu, p) if degree is None else resilience.best(n, degree, mu, p)
    edges = [[str(u), str(v)] for u, v in found.graph.edges]
    if out:
        alone = [[str(v), ""] for v, count in found.graph.degree if not count]
        _write(edges + alone, ["source", "target"], out)
    if figure:
        save_figure(found.figure(), figure)
    document: dict[str, Any] = {"n": n, "degree": degree, "mu": mu, "p": p, "name": found.name}
    document |= {"infected": found.infected, "optimal": True, "edges": edges}
    lines = [f"Best: {found.name}, with {found.infected:.8f} infected (exact, proved optimal)."]
    if len(edges) <= MOST_LISTED:
        lines.append("Edges: " + " ".join(map("-".join, edges)))
    _print(as_json, document, [], [], lines)


@app.command("map")
def draw_map(
    n: Annotated[int | None, _SIZE] = None,
    degree: Annotated[int | None, _DEGREE] = None,
    trees: Trees = False,
    grid: Annotated[int, Option(metavar="N", help="Points on each side of the square.")] = 200,
    out: Drawn = None,
    as_json: Json = False,
) -> None:
    """Which graph wins at each mu and p. Without --n, two candidates for large n."""
    _check_kind(degree, trees)
    files = _files(out, "map")
    if degree is not None:
        found = (
            resilience.limit_map(degree, grid)
            if n is None
            else resilience.best_map(n, degree, grid)
        )
    elif n is not None:
        found = resilience.tree_map(n, grid)
    else:
        raise InputError("Give the trees' size with --n.")
    points = ((mu, p) for p in found.axis for mu in found.axis)
    rows = (
        (*at, i, found.regions[i].name) for at, i in zip(points, found.winner.flat, strict=True)
    )
    lines = _save(files, found, rows, ["mu", "p", "region", "name"])
    regions = [
        {"name": r.name, "share": r.share, "example": r.example, "edges": [*r.graph.edges]}
        for r in found.regions
    ]
    table = [[r.name, f"{r.share:.4%}", *map("{:.5g}".format, r.example)] for r in found.regions]
    document = {"n": n, "degree": degree, "grid": grid, "regions": regions}
    _print(as_json, document, ["winner", "share", "wins at mu", "and p"], table, lines)


@app.command()
@spread
def optimize(
    edges: EdgeFile,
    reading: Reading,
    degree: Annotated[int, _DEGREE],
    mu: Mu,
    p: P,
    bipartite: Annotated[bool, Option("--bipartite", hidden=True)] = True,
    allow_fewer: Annotated[
        bool, Option("--allow-fewer", help="An R-vertex with too few edges keeps those it has.")
    ] = False,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="For the search.")] = 60,
    out: NewEdges = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """The safest subnetwork in which each vertex of the second column keeps D edges."""
    if out:
        require_new_csv(out)
    graph = resilience.read_graph(edges, bipartite=bipartite, **vars(reading))
    found = resilience.optimize(
        graph, degree, mu, p, allow_fewer=allow_fewer, time_limit=time_limit, seed=seed
    )
    kept = [[u, v] for (_, u), (_, v) in found.edges]
    if out:
        alone = (vertex for vertex, count in found.graph.degree if not count)
        rows = kept + [[name, ""] if side == "L" else ["", name] for side, name in alone]
        _write(rows, ["source", "target"], out)
    before = found.before
    after = found.after
    document: dict[str, Any] = {"degree": degree, "mu": mu, "p": p, "infected": after.infected}
    document |= {"standard_error": after.standard_error, "optimal": found.optimal, "gap": found.gap}
    document["read"] = graph.graph["read"]
    whole = {**document, "before": asdict(before), "edges": kept, "notes": found.notes}
    table = [
        [when, f"{s.edges:,}", _shown(s)] for when, s in (("before", before), ("after", after))
    ]
    proof = "Proved optimal." if found.optimal else "Not proved optimal."
    proof += f" No subnetwork is better by more than {found.gap:.2g}." if found.gap else ""
    wrote = f"Wrote the kept edges to {out}." if out else "To keep the edges, add --out FILE.csv."
    _print(as_json, whole, ["", "edges", "infected"], table, [proof, wrote])


def _check_kind(degree: int | None, trees: bool) -> None:
    if (degree is None) != trees:
        raise InputError("Give either --degree D or --trees.")


def _shown(found: "Score") -> str:
    if found.standard_error:
        return f"{found.infected:.6f} ± {found.standard_error:.2g}"
    return f"{found.infected:.8f} (exact)"


def _files(out: Path | None, stem: str) -> list[Path]:
    if out is None:
        return []
    if out.suffix.lower()[1:] in ("csv", *FORMATS):
        require_new(out)
        return [out]
    require_new_folder(out, names := [f"{stem}.{kind}" for kind in ("csv", "png", "svg")])
    return [out / name for name in names]


def _save(files: list[Path], found: Any, rows: Iterable[Any], columns: list[str]) -> list[str]:
    def content(file: Path) -> bytes:
        if file.suffix.lower() == ".csv":
            return _csv(rows, columns)
        return figure_bytes(found.figure(), figure_kind(file))

    write_new({file: content(file) for file in files})
    return [f"Wrote {', '.join(map(str, files))}." if files else "To draw it, add --out FILE.png."]


def _write(rows: Iterable[Any], columns: list[str], path: Path) -> None:
    write_new({path: _csv(rows, columns)})


def _csv(rows: Iterable[Any], columns: list[str]) -> bytes:
    import pandas as pd

    return as_csv(pd.DataFrame(rows, columns=columns))


def _print(
    as_json: bool,
    document: dict[str, Any],
    header: Sequence[str],
    table: Sequence[Sequence[str]],
    lines: Sequence[str],
) -> None:
    from pacwire.cli.terminal import print_json, print_table, say, warn

    for note in document.get("notes", ()):
        warn(f"Note: {note}")
    if as_json:
        print_json({"format": FORMAT, **document})
        return
    if "read" in document:
        say(document["read"])
    if table:
        print_table(header, table)
        say()
    say("\n".join(lines))
