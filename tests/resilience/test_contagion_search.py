from collections import Counter
from itertools import combinations, combinations_with_replacement, product

import networkx as nx
import pytest
from contagion import from_picks
from pytest import approx

from pacwire import InputError, resilience
from pacwire.resilience.enumeration import connected_graphs, left_size

DAVIS = nx.davis_southern_women_graph()
WOMEN = DAVIS.graph["top"]


def infected(graph, mu, p):
    return resilience.score(graph, mu, p).infected


def test_reference_counts_of_multigraphs():
    by_edges = Counter(map(len, connected_graphs(9, 2)))
    assert [by_edges[b] for b in range(4, 9)] == [12, 33, 103, 333, 1183]


@pytest.mark.parametrize(("n", "classes"), [(4, 11), (5, 35), (6, 132), (7, 471), (8, 1806)])
def test_reference_counts_of_half_regular_graphs(n, classes):
    ways = Counter({(0, 0): 1})
    for connected in connected_graphs(n, 2):
        for a, b in product(range(left_size(connected), n + 1), range(len(connected), n + 1)):
            ways[a, b] += ways[a - left_size(connected), b - len(connected)]
    assert sum(ways[a, n] for a in range(n + 1)) == classes


@pytest.mark.parametrize(
    ("n", "mu", "p", "name", "expected"),
    [
        (4, 0.302, 0.801, "K(2,3) + K(2,1)", 0.71965248),
        (4, 0.6575, 0.0375, "L-degrees 4,2,1,1", 0.67439549),
        (5, 0.2, 0.2, "6-cycle + K(2,2)", 0.27409050),
        (6, 0.24, 0.95, "2 × K(2,3) + 2 isolated", 0.66083793),
        (6, 0.33, 0.69, "K(2,4) + 2 × K(2,1)", 0.70684338),
    ],
)
def test_reference_optima(n, mu, p, name, expected):
    found = resilience.best(n, 2, mu, p)
    assert (found.name, found.infected) == (name, approx(expected, abs=6e-9))
    assert infected(found.graph, mu, p) == approx(found.infected)
    assert [len(found.graph[f"R{r}"]) for r in range(n)] == [2] * n


@pytest.mark.parametrize(("n", "degree"), [(1, 1), (5, 1), (2, 2), (4, 2), (4, 3), (5, 4)])
@pytest.mark.parametrize(("mu", "p"), [(0.1, 0.3), (0.45, 0.6), (0.8, 0.2), (0.3, 1), (0, 0)])
def test_the_search_equals_trying_every_graph(n, degree, mu, p):
    every = combinations_with_replacement(combinations(range(n), degree), n)
    least = min(infected(from_picks(n, picks), mu, p) for picks in every)
    found = resilience.best(n, degree, mu, p)
    assert (found.infected, infected(found.graph, mu, p)) == approx((least, least))


def test_rationals_settle_what_floats_cannot():
    assert resilience.best(4, 2, 0.3, 1e-7).name == "2 × K(2,2)"
    assert resilience.best(200, 1, 0.5, 0.9).name == "200 × K(1,1)"


def test_the_best_tree():
    assert resilience.best_tree(5, 0.63, 0.7).name == "fork"
    least = min(infected(tree, 0.5, 0.6) for tree in nx.nonisomorphic_trees(9))
    assert resilience.best_tree(9, 0.5, 0.6).infected == approx(least)
    assert resilience.best_tree(1, 0.5, 0.6).infected == 0.5


def test_maps_agree_with_the_search_at_each_point():
    found = resilience.best_map(5, 2, grid=9)
    for (j, p), (i, mu) in product(enumerate(found.axis), repeat=2):
        assert found.regions[found.winner[j, i]].name == resilience.best(5, 2, mu, p).name


def test_the_thesis_maps():
    assert len(resilience.best_map(4, 2).regions) == 4
    assert [region.name for region in resilience.tree_map(5).regions] == ["path", "star", "fork"]
    assert [region.share for region in resilience.limit_map(1).regions] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("degree", "mu", "p", "expected"),
    [
        (1, 0.05, 0.3, 0.06701984),
        (1, 0.302, 0.801, 0.51044856),
        (1, 0.8, 0.5, 0.86858367),
        pytest.param(2, 0.05, 0.3, 0.09710501, marks=pytest.mark.slow),
        pytest.param(2, 0.302, 0.801, 0.76748743, marks=pytest.mark.slow),
    ],
)
def test_reference_subnetworks_of_davis(degree, mu, p, expected):
    found = resilience.optimize(DAVIS, degree, mu, p, right=WOMEN)
    assert found.after.infected < expected + 6e-9
    assert (found.optimal, found.gap) == ((True, 0) if degree == 1 else (False, None))
    assert infected(found.graph, mu, p) == approx(found.after.infected)
    assert all(len(found.graph[woman]) == degree for woman in WOMEN)
    assert all(DAVIS.has_edge(*edge) for edge in found.graph.edges)


@pytest.mark.parametrize(
    ("degree", "mu", "p"),
    [
        (1, 1e-6, 0.1),
        (1, 0.7, 0.5),
        (2, 0.2, 0.4),
        pytest.param(3, 0.4, 0.5, marks=pytest.mark.slow),
    ],
)
def test_small_subnetworks_equal_brute_force(degree, mu, p):
    options = [(0, 1, 2, 4), (1, 2, 3), (0, 3, 4), (0, 1, 3, 4), (2, 3, 4)]
    every = product(*(combinations(own, degree) for own in options))
    least = min(infected(from_picks(5, picks), mu, p) for picks in every)
    found = resilience.optimize(from_picks(5, options), degree, mu, p, right=range(5, 10))
    assert found.after.infected == approx(least, rel=1e-9, abs=1e-15)


def test_out_of_time_the_gap_still_holds():
    graph = nx.bipartite.gnmk_random_graph(60, 200, 1600, seed=0)
    timed_out = resilience.optimize(graph, 1, 0.05, 0.3, time_limit=1e-4)
    best = resilience.optimize(graph, 1, 0.05, 0.3)
    assert (timed_out.optimal, best.optimal, len(timed_out.edges)) == (False, True, 200)
    assert (
        timed_out.after.infected - timed_out.gap <= best.after.infected <= timed_out.after.infected
    )


def test_an_r_vertex_with_too_few_edges_is_named_or_allowed():
    with pytest.raises(InputError, match="Olivia Carleton"):
        resilience.optimize(DAVIS, 3, 0.05, 0.3, right=WOMEN)
    graph = from_picks(3, [(0,), (0, 1, 2), ()])
    assert (
        len(resilience.optimize(graph, 2, 0.1, 0.5, right=[3, 4, 5], allow_fewer=True).edges) == 3
    )
