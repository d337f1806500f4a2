"""The `resilience` commands that search all graphs of a kind: best and map."""

from itertools import product
from pathlib import Path
from typing import Annotated

from typer import Option

from pacwire import resilience
from pacwire.cli.networks.options import DEGREE, MU, EdgesOut, FigureOut, P
from pacwire.cli.networks.output import plan_files, print_result, save_files, save_rows
from pacwire.cli.options import Json
from pacwire.errors import InputError
from pacwire.files.figures import figure_kind, save_figure
from pacwire.files.writing import require_new, require_new_csv

MAX_EDGES_PRINTED = 40

SIZE = Option("--n", metavar="N", help="The number of vertices on each side, or in the tree.")
Trees = Annotated[bool, Option("--trees", help="Search trees. Give this in place of --degree.")]


def best(
    n: Annotated[int, SIZE],
    mu: Annotated[float, MU],
    p: Annotated[float, P],
    degree: Annotated[int | None, DEGREE] = None,
    trees: Trees = False,
    out: EdgesOut = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE", help="Draw it in this new .png, .svg or .pdf file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find the most resilient graph of a given size.

    With --degree, the search covers every bipartite graph that has N vertices on each side and D
    edges at each vertex of one side, R. With --trees, it covers every tree on N vertices.
    """
    _require_degree_or_trees(degree, trees)
    if out:
        require_new_csv(out)
    if figure:
        require_new(figure)
        figure_kind(figure)
    result = resilience.best_tree(n, mu, p) if degree is None else resilience.best(n, degree, mu, p)

    edges = [[str(u), str(v)] for u, v in result.graph.edges]
    if out:
        isolated = [[str(vertex), ""] for vertex, count in result.graph.degree if not count]
        save_rows(out, edges + isolated, ["source", "target"])
    if figure:
        save_figure(result.figure(), figure)
    document = {
        "n": n,
        "degree": degree,
        "mu": mu,
        "p": p,
        "name": result.name,
        "infected": result.infected,
        "optimal": True,
        "edges": edges,
    }
    sentences = [
        f"Most resilient: {result.name}.",
        f"Infected fraction: {result.infected:.8f} (exact). This is proved optimal.",
    ]
    if len(edges) <= MAX_EDGES_PRINTED:
        sentences.append("Edges: " + " ".join(map("-".join, edges)))
    print_result(as_json, document, sentences)


def draw_map(
    n: Annotated[int | None, SIZE] = None,
    degree: Annotated[int | None, DEGREE] = None,
    trees: Trees = False,
    grid: Annotated[int, Option(metavar="N", help="How many values of mu, and of p.")] = 200,
    out: FigureOut = None,
    as_json: Json = False,
) -> None:
    """Show which graph is the most resilient at each mu and p.

    Without --n, it compares just two families of very large graphs.
    """
    _require_degree_or_trees(degree, trees)
    files = plan_files(out, "map")
    if degree is None:
        if n is None:
            raise InputError("Give the number of vertices in the trees with --n.")
        result = resilience.tree_map(n, grid)
    elif n is None:
        result = resilience.limit_map(degree, grid)
    else:
        result = resilience.best_map(n, degree, grid)

    cells = zip(product(result.axis, repeat=2), result.winner.flat, strict=True)
    rows = ((mu, p, winner, result.regions[winner].name) for (p, mu), winner in cells)
    saved = save_files(files, result, rows, ["mu", "p", "region", "name"])
    regions = [
        {"name": r.name, "share": r.share, "example": r.example, "edges": [*r.graph.edges]}
        for r in result.regions
    ]
    document = {"n": n, "degree": degree, "grid": grid, "regions": regions}
    table = [[r.name, f"{r.share:.4%}", *map("{:.5g}".format, r.example)] for r in result.regions]
    print_result(as_json, document, [saved], ["winner", "share", "wins at mu", "and p"], table)


def _require_degree_or_trees(degree: int | None, trees: bool) -> None:
    if (degree is None) != trees:
        raise InputError("Give either --degree D or --trees.")
