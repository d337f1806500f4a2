"""Scoring against CyNetDiff, the n=10 map, and a million edges. Needs `pip install cynetdiff`."""

import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
from cynetdiff.utils import networkx_to_ic_model
from measure import QUICK, peak_gb

from pacwire import resilience
from pacwire.cli.app import app
from pacwire.resilience.inputs import as_edges

POINTS = (0.001, 0.2), (0.01, 0.1), (0.05, 0.3), (0.302, 0.801)
SECONDS = 5


def cynetdiff(graph, mu, p):
    """The mean, its standard error and the CPU time. Building the model is not timed."""
    model, _ = networkx_to_ic_model(graph, activation_prob=p, rng=0)
    rng, infected, started = np.random.default_rng(0), [], time.process_time()
    while time.process_time() - started < SECONDS:
        model.set_seeds(np.flatnonzero(rng.random(len(graph)) < mu).tolist())
        model.advance_until_completion()
        infected.append(model.get_num_activated_nodes() / len(graph))
    return np.mean(infected), np.std(infected) / len(infected) ** 0.5, time.process_time() - started


def compare(name, graph):
    edges = as_edges(graph)  # like CyNetDiff's model, it is made from networkx off the clock
    resilience.score(edges, 0.01, 0.1, standard_error=1e-4)  # compiled before the clock starts
    for mu, p in POINTS:
        theirs, error, their_time = cynetdiff(graph, mu, p)
        started = time.process_time()
        ours = resilience.score(edges, mu, p, standard_error=error)
        our_time = time.process_time() - started
        print(
            f"{name}, ({mu}, {p}): {their_time / our_time:.0f}× less CPU; CyNetDiff {theirs:.6f} ± "
            f"{error:.1e}, pacwire {ours.infected:.6f} ± {ours.standard_error:.1e}"
        )


def score_file(path):
    started = time.perf_counter()
    app(["resilience", "score", path, "--mu", "0.05", "--p", "0.3"], standalone_mode=False)
    return time.perf_counter() - started


if __name__ == "__main__":
    compare("random, 20,000 vertices", nx.gnm_random_graph(20_000, 100_000, seed=0))
    compare("random, 50,000 vertices", nx.gnm_random_graph(50_000, 100_000, seed=0))
    compare("preferential attachment", nx.barabasi_albert_graph(33_336, 3, seed=0))
    started = time.perf_counter()
    regions = resilience.best_map(10, 2).regions
    print(f"map, n=10: {len(regions)} regions in {time.perf_counter() - started:.1f} s")
    for vertices in (200_000,) if QUICK else (200_000, 2_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "edges.txt"
            np.savetxt(path, np.random.default_rng(0).integers(vertices, size=(10**6, 2)), "%d")
            memory, seconds = peak_gb(score_file, str(path))
        print(f"a million edges on up to {vertices:,} vertices: {memory:.2f} GB, {seconds:.0f} s")
