"""The `resilience` commands."""

from typer import Typer

from pacwire.cli.networks import given_graph, search

app = Typer(help="Measure and reduce the spread of infection in networks.", no_args_is_help=True)
app.command()(given_graph.score)
app.command()(given_graph.curve)
app.command()(given_graph.optimize)
app.command()(search.best)
app.command("map")(search.draw_map)
