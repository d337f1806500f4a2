"""The options that several `resilience` commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pacwire.cli.options import Encoding, Separator

if TYPE_CHECKING:
    from pacwire.files.networks.graphs import Edges

MU = Option("--mu", metavar="M", help="The probability that a vertex is infected from outside.")
P = Option("--p", metavar="P", help="The probability that an infection crosses an edge.")
DEGREE = Option(metavar="D", help="The number of edges at each R-vertex.")

GraphFile = Annotated[
    Path, Argument(metavar="EDGES", help="A graph file, such as an edge list, GraphML or GML.")
]
Bipartite = Annotated[
    bool,
    Option("--bipartite", help="Read the two columns as separate sets of vertices, L then R."),
]
StandardError = Annotated[
    float, Option(metavar="E", help="Sample until the standard error is this small.")
]
RandomSeed = Annotated[int, Option(metavar="N", help="The seed for random choices.")]
EdgesOut = Annotated[
    Path | None, Option(metavar="FILE", help="Write the edges to this new CSV file.")
]
FigureOut = Annotated[
    Path | None,
    Option(
        metavar="DIR|FILE",
        help="Write CSV, PNG and SVG files to this folder, or one .csv, .png, .svg or .pdf file.",
    ),
]


@dataclass
class GraphFileOptions:
    """How to read a graph file. The fields are keyword arguments of `resilience.read_graph`."""

    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None
    source: Annotated[
        str | None, Option(metavar="COL", help="The first end's column, by name or number.")
    ] = None
    target: Annotated[
        str | None, Option(metavar="COL", help="The second end's column, by name or number.")
    ] = None
    format: Annotated[
        str | None, Option(metavar="NAME", help="edge-list, adjacency-list or adjacency-matrix.")
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def read_edges(self, path: Path, bipartite: bool) -> "Edges":
        """Read the file as arrays, which take far less memory than a networkx graph."""
        from pacwire.files.networks.graphs import read_edges
        from pacwire.files.networks.options import NetworkOptions

        return read_edges(path, NetworkOptions(bipartite, **vars(self)))
