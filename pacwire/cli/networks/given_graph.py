"""The `resilience` commands that work on the user's graph: score, curve and optimize."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pacwire import resilience
from pacwire.cli.networks.options import (
    DEGREE,
    MU,
    Bipartite,
    EdgesOut,
    FigureOut,
    GraphFile,
    GraphFileOptions,
    P,
    RandomSeed,
    StandardError,
)
from pacwire.cli.networks.output import plan_files, print_result, save_files, save_rows
from pacwire.cli.options import Json, spread
from pacwire.errors import InputError, count_of
from pacwire.files.toml_values import parse_value
from pacwire.files.writing import require_new_csv

if TYPE_CHECKING:
    from pacwire.files.networks.graphs import Edges
    from pacwire.resilience import Score


@spread
def score(
    edges: GraphFile,
    reading: GraphFileOptions,
    mu: Annotated[float | None, MU] = None,
    p: Annotated[float | None, P] = None,
    bipartite: Bipartite = False,
    standard_error: StandardError = 1e-4,
    susceptibility: Annotated[
        bool,
        Option("--susceptibility", help="Also compute the mean size of one infection's outbreak."),
    ] = False,
    risks: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each vertex's risk of infection to this new CSV file."),
    ] = None,
    thresholds: Annotated[
        str | None,
        Option(
            metavar="M0,M1,...",
            help="Use the threshold model in place of --mu and --p. Mi is the probability that a "
            "vertex is infected once i of its neighbours are.",
        ),
    ] = None,
    seed: RandomSeed = 0,
    as_json: Json = False,
) -> None:
    """Compute the expected fraction of a graph that is infected."""
    names_one_model = (mu is None and p is None) if thresholds else None not in (mu, p)
    if not names_one_model:
        raise InputError("Give both --mu and --p, or else --thresholds.")
    if thresholds and (risks or susceptibility):
        raise InputError("--risks and --susceptibility need --mu and --p, not --thresholds.")
    if risks:
        require_new_csv(risks)
    graph = reading.read_edges(edges, bipartite)
    if mu is None or p is None:
        result = resilience.score_thresholds(
            graph, _parse_thresholds(thresholds), standard_error=standard_error, seed=seed
        )
    else:
        result = resilience.score(graph, mu, p, standard_error=standard_error, seed=seed)

    document = {"read": graph.read, "mu": mu, "p": p, **asdict(result)}
    size = f"{count_of(result.vertices, 'vertex', 'vertices')} and {count_of(result.edges, 'edge')}"
    sentences = [f"Infected fraction: {_format_score(result)}, in a graph of {size}."]
    if susceptibility and p is not None:
        outbreak, error = resilience.susceptibility(graph, p, seed=seed)
        document |= {"susceptibility": outbreak, "susceptibility_error": error}
        precision = f"± {error:.2g}" if error else "(exact)"
        sentences.append(f"Susceptibility: {outbreak:,.6g} {precision}.")
    if risks and mu is not None and p is not None:
        _save_risks(risks, graph, mu, p, seed)
        sentences.append(f"Wrote {risks}, with the highest risk first.")
    table = [[m.name, f"{m.components:,}", f"{m.vertices:,}"] for m in result.methods]
    print_result(as_json, document, sentences, ["method", "components", "vertices"], table)


@spread
def curve(
    edges: GraphFile,
    reading: GraphFileOptions,
    mu: Annotated[float, MU],
    points: Annotated[int, Option(metavar="N", help="How many values of p, from 0 to 1.")] = 21,
    bipartite: Bipartite = False,
    standard_error: StandardError = 1e-3,
    out: FigureOut = None,
    seed: RandomSeed = 0,
    as_json: Json = False,
) -> None:
    """Tabulate and plot the infected fraction against p."""
    graph = reading.read_edges(edges, bipartite)
    files = plan_files(out, "curve")
    result = resilience.curve(graph, mu, points, standard_error=standard_error, seed=seed)

    rows = list(zip(result.p, result.infected, result.standard_error, strict=True))
    saved = save_files(files, result, rows, ["p", "infected", "standard_error"])
    document = {"read": graph.read, **asdict(result)}
    table = [[f"{p:.4g}", f"{infected:.5f}", f"{error:.5f}"] for p, infected, error in rows]
    print_result(as_json, document, [saved], ["p", "infected fraction", "standard error"], table)


@spread
def optimize(
    edges: GraphFile,
    reading: GraphFileOptions,
    degree: Annotated[int, DEGREE],
    mu: Annotated[float, MU],
    p: Annotated[float, P],
    bipartite: Annotated[bool, Option("--bipartite", hidden=True)] = True,
    allow_fewer: Annotated[
        bool, Option("--allow-fewer", help="Let an R-vertex with too few edges keep them all.")
    ] = False,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Stop the search after about this long.")
    ] = 60,
    out: EdgesOut = None,
    seed: RandomSeed = 0,
    as_json: Json = False,
) -> None:
    """Choose the edges to keep, so that infection spreads least.

    Each vertex in the file's second column, an R-vertex, keeps D of its edges.
    """
    if out:
        require_new_csv(out)
    graph = resilience.read_graph(edges, bipartite=bipartite, **vars(reading))
    result = resilience.optimize(
        graph, degree, mu, p, allow_fewer=allow_fewer, time_limit=time_limit, seed=seed
    )

    kept = [[left, right] for (_, left), (_, right) in result.edges]  # a vertex is (side, name)
    if out:
        isolated = (vertex for vertex, count in result.graph.degree if not count)
        rows = kept + [[name, ""] if side == "L" else ["", name] for side, name in isolated]
        save_rows(out, rows, ["source", "target"])
    document = {
        "degree": degree,
        "mu": mu,
        "p": p,
        "infected": result.after.infected,
        "standard_error": result.after.standard_error,
        "optimal": result.optimal,
        "gap": result.gap,
        "read": graph.graph["read"],
        "before": asdict(result.before),
        "edges": kept,
        "notes": result.notes,
    }
    scores = {"before": result.before, "after": result.after}
    table = [[when, f"{each.edges:,}", _format_score(each)] for when, each in scores.items()]
    proof = "This is proved optimal." if result.optimal else "This is not proved optimal."
    if result.gap:
        proof += f" No subnetwork is better by more than {result.gap:.2g}."
    saved = f"Wrote the kept edges to {out}." if out else "To save the edges, add --out FILE.csv."
    print_result(as_json, document, [proof, saved], ["", "edges", "infected fraction"], table)


def _parse_thresholds(text: str | None) -> list[float]:
    values = parse_value(f"[{text}]")
    if not (isinstance(values, list) and all(isinstance(each, int | float) for each in values)):
        raise InputError(f"--thresholds takes numbers, as in 0.6,0.01,0.39, not {text!r}.")
    return values


def _save_risks(path: Path, graph: "Edges", mu: float, p: float, seed: int) -> None:
    risks = resilience.risks(graph, mu, p, seed=seed)
    ranked = sorted(risks, key=lambda vertex: -risks[vertex].value)
    rows = [(*(vertex if graph.two_sided else [vertex]), *risks[vertex]) for vertex in ranked]
    columns = ["side", "vertex"] if graph.two_sided else ["vertex"]
    save_rows(path, rows, [*columns, "risk", "standard_error"])


def _format_score(result: "Score") -> str:
    if result.standard_error:
        return f"{result.infected:.6f} ± {result.standard_error:.2g}"
    return f"{result.infected:.8f} (exact)"
