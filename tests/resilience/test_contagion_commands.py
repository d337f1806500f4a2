import json

import networkx as nx
import pandas as pd
import pytest
from helpers import SAMPLES
from pytest import approx

from pacwire.resilience import read_graph

POINT = "--mu", 0.3, "--p", 0.4


@pytest.fixture
def document(cli):
    def call(*arguments):
        status, out, err = cli("resilience", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return call


@pytest.mark.parametrize(
    "text",
    [
        "007 NA\nNA Zoë\nalone\n",
        "# wells\n007\tNA\t0.5\nNA\tZoë\t1\nalone\n",
        "\ufeffSource ; TARGET;weight\r\n007;NA;0,5\r\n;;\r\nNA;Zoë;1\r\nalone;;\r\n",
        "My network\n\nweight,from,to\n1,007,NA\n2,NA,Zoë\n,alone,\n",
        '% old\n"007" "NA"\nNA Zoë # a remark\n\nalone\n',
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text):
    (path := tmp_path / "edges.txt").write_bytes(text.encode())
    graph = read_graph(path)
    assert nx.utils.edges_equal(graph.edges, [("007", "NA"), ("NA", "Zoë")])
    assert list(nx.isolates(graph)) == ["alone"]


@pytest.mark.parametrize(
    ("suffix", "write"), [("gml", nx.write_gml), ("graphml", nx.write_graphml)]
)
def test_markup_keeps_isolated_vertices_and_reports_what_it_drops(
    tmp_path, document, suffix, write
):
    graph = nx.MultiGraph([*nx.cycle_graph(4).edges, (0, 1), (2, 2)])
    graph.add_node(9)
    write(graph, path := tmp_path / f"graph.{suffix}")
    found = document("score", path, *POINT)
    assert (found["infected"], found["standard_error"]) == (approx((4 * 0.50458368 + 0.3) / 5), 0)
    assert found["notes"] == ["Counted 1 repeated edge once.", "Left out 1 self-loop."]


def test_bipartite_columns_are_separate_sets(tmp_path, document):
    (path := tmp_path / "edges.tsv").write_text("1\t1\n1\t2\n2\t1\n2\t2\n")
    assert document("score", path, *POINT, "--bipartite")["infected"] == approx(0.50458368)
    assert document("score", path, *POINT)["vertices"] == 2


def test_risks_are_written_highest_first_and_stay_text(tmp_path, document):
    (path := tmp_path / "edges.csv").write_text("a,=1+1\nb,=1+1\nc,=1+1\n")
    found = document("score", path, *POINT, "--risks", tmp_path / "r.csv", "--susceptibility")
    risks = pd.read_csv(tmp_path / "r.csv")
    assert (risks.vertex[0], risks.risk.mean()) == ("'=1+1", approx(found["infected"]))
    assert found["susceptibility"] == approx(1 + (6 * 0.4 + 6 * 0.16) / 4)


def test_the_kept_edges_score_as_promised(tmp_path, document):
    kept, point = tmp_path / "kept.csv", ("--mu", 0.8, "--p", 0.5)
    found = document("optimize", SAMPLES / "edges.csv", "--degree", 1, *point, "--out", kept)
    again = document("score", kept, *point, "--bipartite")
    assert found["optimal"]
    assert again["infected"] == approx(found["infected"])
    assert (again["vertices"], again["edges"]) == (found["before"]["vertices"], len(found["edges"]))


def test_figures_and_tables_are_written(tmp_path, document):
    document("curve", SAMPLES / "edges.csv", "--mu", 0.1, "--points", 3, "--out", tmp_path)
    document("map", "--n", 5, "--trees", "--grid", 10, "--out", tmp_path)
    found = document("best", "--n", 60, "--degree", 1, *POINT, "--figure", tmp_path / "best.png")
    assert (found["optimal"], len(found["edges"])) == (True, 60)
    assert [len(pd.read_csv(tmp_path / name)) for name in ("curve.csv", "map.csv")] == [3, 100]
    for name in "curve", "map", "best":
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", SAMPLES / "edges.csv", "--mu", 1.5, "--p", 0.3], "mu is a probability"),
        (["score", SAMPLES / "edges.csv", "--mu", 0.5, "--p", "nan"], "p is a probability"),
        (["score", SAMPLES / "edges.csv", "--mu", 0.5], "both --mu and --p"),
        (["score", SAMPLES / "edges.csv", "--thresholds", "0.7,0.7"], "at most 1"),
        (["score", "missing.txt", *POINT], "missing.txt"),
        (["optimize", SAMPLES / "edges.csv", "--degree", 5, *POINT], "'home0'"),
        (["optimize", SAMPLES / "edges.csv", "--degree", 0, *POINT], "above 0"),
        (["best", "--n", 40, "--degree", 2, *POINT], "limited to n from 1 to 11"),
        (["best", "--n", 2, "--degree", 3, *POINT], "from 1 to n"),
        (["map", "--n", 30, "--trees"], "limited to n"),
        (["map", "--n", 4, "--degree", 2, "--grid", 9999], "points a side"),
        (["map", "--n", 4, "--degree", 2, "--out", SAMPLES / "edges.csv"], "Cannot write"),
    ],
)
def test_bad_input(refused, arguments, message):
    assert message in refused("resilience", *arguments)


def test_optimize_says_when_it_splits_a_name_and_writes_only_csv(cli, refused, tmp_path):
    (path := tmp_path / "friends.txt").write_text("a b\nb c\na c\n")
    command = ["resilience", "optimize", path, "--degree", 1, "--mu", 0.1, "--p", 0.3]
    assert "Found 1 name in both columns" in cli(*command)[2]
    assert "name it .csv" in refused(*command, "--out", tmp_path / "kept.graphml")
