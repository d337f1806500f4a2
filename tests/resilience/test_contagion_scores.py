import networkx as nx
import numpy as np
import pytest
from contagion import (
    books,
    brute_infected,
    brute_risks,
    brute_thresholds,
    cluster_sizes,
    from_picks,
    graphs,
    probabilities,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from pacwire import InputError, resilience
from pacwire.resilience import (
    belief_propagation,
    frontier,
    methods,
    polynomials,
    sampling,
    subsets,
    thresholds,
)
from pacwire.resilience.inputs import as_edges
from pacwire.resilience.trees import WeightedGraph, fold_trees

DAVIS = nx.davis_southern_women_graph()
FORK = nx.Graph([(0, 1), (0, 2), (0, 3), (3, 4)])
SIX_CYCLE_AND_B2 = from_picks(5, [(0, 1), (1, 2), (0, 2), (3, 4), (3, 4)])


@pytest.fixture
def only_sampling(monkeypatch):
    for module in methods, thresholds:
        monkeypatch.setattr(module, "WORK_BUDGET", 0)
        monkeypatch.setattr(module, "WORK_PER_VERTEX", 0)


@pytest.mark.parametrize(
    ("graph", "mu", "p", "expected"),
    [
        (books(4, 3, 1), 0.302, 0.801, 0.71965248),
        (books(4, 2, 2), 0.302, 0.801, 0.72071268),
        (books(4, 4), 0.302, 0.801, 0.71991240),
        (from_picks(4, [(0, 1), (0, 2), (0, 3), (0, 3)]), 0.6575, 0.0375, 0.67439549),
        (books(4, 2, 2), 0.6575, 0.0375, 0.67439552),
        (SIX_CYCLE_AND_B2, 0.2, 0.2, 0.27409050),
        (books(5, 2, 3), 0.2, 0.2, 0.27671763),
        (books(6, 3, 3), 0.24, 0.95, 0.66083793),
        (books(6, 2, 2, 2), 0.24, 0.95, 0.66344028),
        (books(6, 6), 0.24, 0.95, 0.67134584),
        (books(6, 4, 1, 1), 0.33, 0.69, 0.70684338),
        (books(6, 2, 2, 2), 0.33, 0.69, 0.70703555),
        (nx.star_graph(4), 0.63, 0.7, 0.89058289),
        (nx.path_graph(5), 0.63, 0.7, 0.89069501),
        (FORK, 0.63, 0.7, 0.89052587),
        (nx.star_graph(4), 0.8, 0.3, 0.87044096),
        (nx.complete_bipartite_graph(2, 2), 0.3, 0.4, 0.50458368),
        (nx.complete_bipartite_graph(3, 3), 0.3, 0.4, 0.64664330),
        (nx.petersen_graph(), 0.3, 0.4, 0.67585997),
        (nx.grid_2d_graph(3, 3), 0.3, 0.4, 0.62001398),
        (DAVIS, 0.05, 0.3, 0.48813428),
        (DAVIS, 0.302, 0.801, 0.99613306),
    ],
)
def test_reference_graphs(graph, mu, p, expected):
    found = resilience.score(graph, mu, p)
    assert (found.infected, found.standard_error) == (approx(expected, abs=6e-9), 0)


def test_reference_closed_forms():
    fractions = resilience.stars(np.arange(1, 100), 0.55, 0.4)
    assert fractions[[0, 1, 6]] == approx([0.649, 0.652465, 0.65737620], abs=6e-9)
    assert (fractions.argmax() + 1, np.argmax(fractions < fractions[0]) + 1) == (7, 25)
    assert resilience.hubs(1, 0.55, 0.4) == approx(0.64)
    assert resilience.stars(2, 2 / 3, 0.4) == approx(resilience.stars(1, 2 / 3, 0.4))
    assert resilience.infinite_star(0.63, 0.7) == approx(0.889)
    assert resilience.infinite_path(0.63, 0.7) == approx(0.93935321, abs=6e-9)
    assert resilience.bicliques(3, 0.3, 0.4) == approx(0.64664330, abs=6e-9)
    cutoffs = [resilience.cutoff(degree, 0.5) for degree in (1, 2, 3)]
    assert cutoffs == approx([0.5, 0.29903618, 0.17327342], abs=6e-9)
    assert resilience.cutoff(3, 1) == approx(1 - 2 ** (-1 / 5))
    assert resilience.cutoff(3, 1e-4) == approx(0.5, abs=1e-3)


def test_reference_threshold_stars():
    def fraction(k, chances):
        return (resilience.threshold_star(k, chances) + 0.6 * (k - 1)) / (2 * k)

    found = [fraction(k, [0.6, 0.01, 0, 0, 0.39]) for k in (2, 3, 4)]
    assert found == approx([0.60513, 0.604602, 0.6105828], abs=6e-8)
    for k, first in (1, 201), (2, 1539):
        chances = [0.6, 0.01, *[0] * (k - 1), 0.39]
        assert fraction(first + 1, chances) < fraction(k, chances) < fraction(first - 2, chances)


@given(graphs(), probabilities, probabilities, st.randoms(use_true_random=False))
def test_each_exact_method_equals_brute_force(graph, mu, p, rng):
    n, risk = len(graph), brute_risks(graph, mu, p)
    plain = WeightedGraph(np.array(graph.edges, np.int32), np.full(n, 1 - mu), np.ones(n))
    healthy = approx(n - sum(risk.values()), abs=1e-10)
    assert subsets.healthy_count(plain, p) == healthy
    assert frontier.healthy_count(plain, p, np.array(rng.sample(range(n), n))) == healthy
    assert n * (1 - resilience.score(graph, mu, p).infected) == healthy
    assert {v: r.value for v, r in resilience.risks(graph, mu, p).items()} == approx(risk)
    if nx.is_connected(graph):
        coefficients = polynomials.polynomial_coefficients([list(graph.edges)])
        assert polynomials.healthy_count(coefficients, np.array([mu]), p)[0, 0] == healthy
        assert float(polynomials.exact_healthy_counts(coefficients, mu, p)[0]) == healthy


@given(graphs(), probabilities)
def test_susceptibility_is_the_mean_cluster_size(graph, p):
    total = sum(chance * sum(sizes.values()) for chance, sizes in cluster_sizes(graph, p))
    assert resilience.susceptibility(graph, p) == (approx(total / len(graph)), 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_frontier_equals_subsets_on_wider_graphs(seed):
    graph, rng = nx.gnm_random_graph(10, 28, seed), np.random.default_rng(seed)
    weighted = WeightedGraph(np.array(graph.edges, np.int32), rng.random(10), 1 + rng.random(10))
    expected = approx(subsets.healthy_count(weighted, 0.2), rel=1e-10)
    assert frontier.healthy_count(weighted, 0.2, rng.permutation(10)) == expected


def test_large_trees_and_long_narrow_graphs_are_exact():
    path = resilience.score(nx.path_graph(100_000), 0.63, 0.7)
    assert (path.infected, path.standard_error) == (approx(0.93935321, abs=1e-5), 0)
    star = resilience.score(nx.star_graph(99_999), 0.05, 0.3)
    assert star.infected == approx(resilience.star(99_999, 0.05, 0.3) / 100_000)
    ring = resilience.score(nx.cycle_graph(20_000), 0.63, 0.7)
    assert (ring.infected, ring.methods[0].name) == (approx(0.93935321, abs=6e-9), "frontier")


def test_each_component_gets_its_own_method():
    parts = [nx.empty_graph(3), FORK, nx.complete_graph(5), DAVIS, nx.complete_graph(40)]
    found = resilience.score(nx.disjoint_union_all(parts), 0.05, 0.3)
    used = {method.name: method.vertices for method in found.methods}
    assert used == {"isolated": 3, "tree": 5, "subsets": 5, "frontier": 32, "monte-carlo": 40}
    alone = sum(len(part) * resilience.score(part, 0.05, 0.3).infected for part in parts)
    assert found.infected == approx(alone / 85, abs=1e-4)
    assert 0 < found.standard_error <= 1e-4


@pytest.mark.parametrize(
    ("mu", "p", "exact"), [(0.05, 0.3, 0.48813428), (0.302, 0.801, 0.99613306)]
)
def test_sampling_errs_as_much_as_it_says(only_sampling, mu, p, exact):
    found = [resilience.score(DAVIS, mu, p, standard_error=0.01, seed=s) for s in range(40)]
    z = np.array([(each.infected - exact) / each.standard_error for each in found])
    assert abs(z.mean()) < 0.5
    assert 0.7 < z.std() < 1.3


@settings(max_examples=25)
@given(graphs(), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_sampling_finds_the_exact_value_within_its_error(graph, mu, p):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "WORK_BUDGET", 0)
        patch.setattr(methods, "WORK_PER_VERTEX", 0)
        found = resilience.score(graph, mu, p, standard_error=0.001)
    assert abs(found.infected - brute_infected(graph, mu, p)) <= 4 * found.standard_error + 1e-12


def test_sampled_risks_and_susceptibility(request):
    graph = nx.Graph([*nx.petersen_graph().edges, (0, "a"), ("a", "b")])
    risks, size = resilience.risks(graph, 0.1, 0.4), resilience.susceptibility(graph, 0.4)
    request.getfixturevalue("only_sampling")
    for v, found in resilience.risks(graph, 0.1, 0.4).items():
        assert 0 < abs(found.value - risks[v].value) < 4 * found.standard_error
    found = resilience.susceptibility(graph, 0.4)
    assert 0 < abs(found.value - size.value) < 4 * found.standard_error


def test_the_number_of_threads_changes_nothing(monkeypatch):
    def with_threads(count):
        monkeypatch.setattr("os.cpu_count", lambda: count)
        return resilience.score(nx.complete_graph(30), 0.02, 0.05, standard_error=3e-4)

    assert with_threads(1) == with_threads(3)


def test_a_standard_error_out_of_reach_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        resilience.score(nx.complete_graph(30), 0.02, 0.05, standard_error=1e-9)


@settings(max_examples=20)
@given(graphs(most_vertices=5), st.lists(st.floats(0, 0.33), min_size=1, max_size=3))
def test_thresholds_equal_brute_force(graph, chances):
    found = resilience.score_thresholds(graph, chances)
    assert (found.infected, found.standard_error) == (approx(brute_thresholds(graph, chances)), 0)


def test_geometric_thresholds_are_the_independent_cascade():
    chances = [0.05, *(0.95 * 0.3 * 0.7**i for i in range(20))]
    found = resilience.score_thresholds(DAVIS, chances, standard_error=0.001)
    assert 0 < abs(found.infected - 0.48813428) < 4 * found.standard_error <= 0.004


def test_a_curve_follows_the_exact_values():
    found = resilience.curve(DAVIS, 0.05, 6)
    assert found.p == [0, 0.2, 0.4, 0.6, 0.8, 1]
    for p, infected, error in zip(found.p, found.infected, found.standard_error, strict=True):
        assert abs(infected - resilience.score(DAVIS, 0.05, p).infected) < 4 * error + 1e-12 < 0.005


def with_hanging_trees(graph):
    graph.add_edges_from([(0, "a"), ("a", "b"), (1, "c")])
    return graph


@pytest.mark.parametrize("sweeps", [0, 60])
@pytest.mark.parametrize(("mu", "p"), [(0.05, 0.3), (0.002, 0.8), (0.4, 0.1)])
@pytest.mark.parametrize("graph", [nx.complete_graph(7), nx.grid_graph([3, 40])])
def test_the_correction_for_loops_is_unbiased_whatever_the_messages(
    graph, mu, p, sweeps, monkeypatch
):
    graph = with_hanging_trees(nx.convert_node_labels_to_integers(graph))
    exact = resilience.score(graph, mu, p)
    assert not exact.standard_error
    if not sweeps:
        monkeypatch.setattr(
            belief_propagation, "_messages", lambda first, back, *_: np.full(len(back), 0.5)
        )
    folded = fold_trees(len(graph), as_edges(graph).ends, 1 - mu, p)
    correction = belief_propagation.LoopCorrection(
        folded.graph.subgraph(folded.parent < 0), p, 1e-4
    )
    healthy = (
        correction.batch(40_000, np.random.default_rng(0)) + folded.healthy_when_cut_off().real
    )
    infected = 1 - healthy / len(graph)
    assert abs(infected.mean() - exact.infected) < 4 * infected.std() / 200 < 0.03


@pytest.mark.slow
def test_near_the_threshold_loops_are_sampled_and_err_no_more_than_they_say(monkeypatch):
    graph = as_edges(nx.gnm_random_graph(2000, 6000, seed=0))
    found = [resilience.score(graph, 0.01, 0.17, standard_error=2e-4, seed=s) for s in range(10)]
    monkeypatch.setattr(sampling, "_estimate_by_loop_correction", lambda *_: [])
    plain = resilience.score(graph, 0.01, 0.17, standard_error=2e-4)
    assert plain != found[0]
    assert np.std([each.infected for each in found]) < 3e-4
    assert np.mean([each.infected for each in found]) == approx(plain.infected, abs=7e-4)


def test_a_graph_that_belief_propagation_gets_wrong_is_scored_rightly():
    # Every open cluster is the whole graph, which is healthy unless a vertex infects itself.
    found = resilience.score(nx.random_regular_graph(20, 1000, seed=0), 0.001, 0.9)
    assert found.infected == approx(1 - 0.999**1000, abs=1e-4)


@pytest.mark.parametrize("dense", [nx.complete_graph(64), nx.random_regular_graph(8, 512, seed=0)])
def test_a_dense_part_of_low_estimated_health_is_followed_to_its_end_many_times(dense):
    graph = as_edges(nx.disjoint_union(nx.cycle_graph(20_000), dense))
    n = len(graph.vertices)
    correction = belief_propagation.LoopCorrection(
        WeightedGraph(graph.ends, np.full(n, 0.999), np.ones(n)), 0.48, 1e-4
    )
    healthy = correction.batch(
        int(10 * sampling.MIN_STARTS_PER_VERTEX * n), np.random.default_rng(0)
    )
    assert (healthy - np.median(healthy) > 0.1 * n).sum() > 10 * 10
