"""Figures of graphs, curves and maps."""

import textwrap
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from pacwire.errors import count_of
from pacwire.files.figures import COLOURS, legend, new_axes, styled
from pacwire.kernels import Array
from pacwire.resilience.closed_forms import stars

MAX_IN_LEGEND = 20
MAX_DRAWN = 24  # vertices on a side


@styled()
def curve_figure(mu: float, p: Array, infected: Array, error: Array) -> Any:
    axes = new_axes("p, the probability of infection along an edge", "infected fraction")
    axes.fill_between(p, infected - 2 * error, infected + 2 * error, color=COLOURS[0], alpha=0.25)
    axes.plot(p, infected, color=COLOURS[0], marker="." if len(p) <= 50 else "")
    axes.set(title=f"μ = {mu:g}", ylim=(0, 1.02))
    return axes.figure


@styled()
def stars_figure(n: int, mu: float, p: float) -> Any:
    axes = new_axes("k, the leaves of each star", "infected fraction")
    k = np.arange(1, n + 1)
    axes.plot(k, stars(k, mu, p), color=COLOURS[0], marker="." if n <= 100 else "", label="k-stars")
    axes.axhline(stars(1, mu, p), color=COLOURS[1], linestyle="--", label="the matching")
    axes.set(title=f"μ = {mu:g}, p = {p:g}")
    legend(axes)
    return axes.figure


@styled()
def graph_figure(graph: Any, title: str) -> Any:
    axes = Figure((6.4, 3), layout="constrained").subplots()
    _draw(axes, graph, COLOURS[0], 120)
    axes.set_title(title)
    return axes.figure


@styled()
def map_figure(title: str, winner: Array, regions: Sequence[tuple[Any, str, float]]) -> Any:
    palette = [*COLOURS[:6], *colormaps["tab20b"](np.arange(20) * 7 % 20)][:MAX_IN_LEGEND]
    shown = regions[:MAX_IN_LEGEND]
    columns = -(-len(shown) // 5)
    figure = Figure((5.4 + 2.3 * columns, 5.4), layout="constrained")
    halves: Any = figure.subfigures(1, 2, width_ratios=[5.4, 2.3 * columns])
    axes = halves[0].subplots()
    side = halves[1]
    axes.imshow(
        winner,
        ListedColormap(palette).with_extremes(over="white"),
        vmin=-0.5,
        vmax=len(palette) - 0.5,
        origin="lower",
        extent=(0, 1, 0, 1),
        interpolation="none",
    )
    axes.set(
        xlabel="μ, the probability of infection from outside",
        ylabel="p, the probability of infection along an edge",
    )
    others = len(regions) - len(shown)
    figure.suptitle(f"{title} (white: {count_of(others, 'smaller region')})" if others else title)
    for place, ((graph, name, share), colour) in enumerate(zip(shown, palette, strict=False)):
        key = side.add_subplot(max(3, -(-len(shown) // columns)), columns, place + 1)
        _draw(key, graph, colour, 36)
        key.set_title(textwrap.fill(f"{name} ({100 * share:.3g}%)", 36), fontsize=7.5)
    return figure


def _draw(axes: Any, graph: Any, colour: Any, size: float) -> None:
    """Draw a half-regular graph as two rows, with L above, or a tree by its levels."""
    if nx.get_node_attributes(graph, "bipartite"):
        graph = graph.subgraph(v for v in graph if int(v[1:]) < MAX_DRAWN)
        places = {v: (int(v[1:]), int(v[0] == "L")) for v in graph}
    else:
        places = nx.bfs_layout(graph, nx.periphery(graph)[0])
    nx.draw(graph, places, axes, node_color=[colour], node_size=size, edge_color="#555", width=0.8)
    axes.margins(0.06, 0.2)
