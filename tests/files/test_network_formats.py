"""One graph, written in every format, reads back the same."""

import gzip
import json

import networkx as nx
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from pacwire.errors import InputError
from pacwire.resilience import read_graph


def text(make):
    return lambda graph, path: path.write_text(make(graph))


def edges(heading, row):
    return text(
        lambda g: heading + "".join(row.format(u, v, i=i + 1) for i, (u, v) in enumerate(g.edges))
    )


def table(graph):
    return nx.to_pandas_edgelist(graph, "V1", "V2")


FORMATS = {
    "a.edgelist": nx.write_edgelist,
    "a.edgelist.gz": nx.write_edgelist,
    "commas.txt": lambda g, path: nx.write_edgelist(g, path, delimiter=","),
    "weighted.txt": nx.write_weighted_edgelist,
    "a.adjlist": nx.write_adjlist,
    "a.net": nx.write_pajek,
    "a.gexf": nx.write_gexf,
    "a.gml": nx.write_gml,
    "a.graphml": nx.write_graphml,
    "a.mtx": lambda g, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(g)),
    "named.csv": lambda g, path: nx.to_pandas_adjacency(g).to_csv(path),
    "plain.txt": lambda g, path: nx.to_pandas_adjacency(g).to_csv(
        path, sep=" ", header=False, index=False
    ),
    "pandas.csv": lambda g, path: table(g).to_csv(path),
    "numbered.csv": lambda g, path: table(g).to_csv(path, index=False),
    "a.jsonl": lambda g, path: table(g).to_json(path, orient="records", lines=True),
    "a.json": text(lambda g: json.dumps(nx.node_link_data(g, edges="links"))),
    "a.sif": edges("", "{}\tpp\t{}\n"),
    "r.csv": edges('"","V1","V2"\n', '"{i}","{}","{}"\n'),
    "r.txt": edges('"V1" "V2"\n', '"{i}" {} {}\n'),
    "contacts.csv": edges("t,i,j\n", "{i}00,{},{}\n"),
    "string.txt": edges("protein1 protein2 combined_score\n", "{} {} 40{i}\n"),
}


@settings(max_examples=8)
@given(st.integers(4, 9), st.integers(0, 1000))
def test_every_format_reads_back_the_same(tmp_path_factory, size, seed):
    graph = nx.compose(nx.path_graph(size), nx.gnp_random_graph(size, 0.4, seed))
    graph = nx.relabel_nodes(graph, lambda v: str(v + 1))
    nx.set_edge_attributes(graph, {edge: 1 + i for i, edge in enumerate(graph.edges)}, "weight")
    folder = tmp_path_factory.mktemp("formats")
    for name, write in FORMATS.items():
        write(graph, folder / name)
        found = read_graph(folder / name)
        assert set(found) == set(graph), name
        assert set(map(frozenset, found.edges)) == set(map(frozenset, graph.edges)), name
        assert f"{size} vertices, {graph.size()} edges" in found.graph["read"]
        is_weighted = name not in ("a.adjlist", "a.sif", "r.csv", "r.txt", "contacts.csv")
        assert any("Weights" in note for note in found.graph["notes"]) == is_weighted, name


@pytest.fixture
def read(tmp_path):
    def call(content, name="a.txt", **options):
        (tmp_path / name).write_text(content)
        return read_graph(tmp_path / name, **options)

    return call


MATRIX_MARKET = "%%MatrixMarket matrix coordinate pattern "
GRAPHML = (
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="k" for="node" attr.name="p" '
    'attr.type="vector_float"/><graph edgedefault="undirected"><node id="a"><data key="k">1, 2'
    '</data></node><node id="b"/><edge source="a" target="b"/></graph></graphml>'
)


@pytest.mark.parametrize(
    ("content", "size"),
    [
        ("Source,Target\n#rain,#storm\nWell #1,#rain\n# a comment, here\n", (3, 2)),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", (4, 3)),
        (MATRIX_MARKET + "symmetric\n9 9 2\n2 1\n3 1\n", (9, 2)),
        (MATRIX_MARKET + "general\n4 3 2\n1 1\n1 2\n", (7, 2)),
        (",a,b,c,d\nx,0,1,0,2\ny,1,0,0,0\nz,0,0,1,0\n", (7, 4)),
        ('*Vertices 4\n1 "a b"\n2 "a b"\n*Arcslist\n1 2 3\n*Edges\n2 3\n', (4, 3)),
        ("graph [ node [ id 1 age NaN ] node [ id 2 x -Inf ] edge [ source 1 target 2 ] ]", (2, 1)),
        (GRAPHML, (2, 1)),
        ("Friends\r,A,B,C,\ra,NA,1,0,\rb,1,NA,1,\rc,0,1,NA,\r", (3, 2)),
        ("Friends\n,V1,V2\n1,a,b\n2,b,c\n", (3, 2)),
        ("(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n", (3, 2)),
        ("n1 n2\nn3 n4\nn4 n5\n", (5, 3)),
        ("```\na b\nb c\n```\n", (3, 2)),
        ("1 2 5\n2 3 6\n3 1 7\n", (3, 3)),
    ],
)
def test_awkward_files_have_the_right_size(read, content, size):
    graph = read(content)
    assert (len(graph), graph.size()) == size


def test_columns_can_be_chosen_by_name_or_number(read):
    content = "day,caller,callee\nmon,a,b\nmon,b,c\n"
    assert set(read(content, source="CALLER", target="callee")) == set("abc")
    assert set(read(content, source="2", target="3", header=True)) == set("abc")


def test_an_adjacency_list_with_another_name_is_pointed_out(read):
    content = "1 2 3 4\n2 3 4\n3 4\n"
    assert "--format adjacency-list" in read(content).graph["notes"][0]
    assert read(content, format="adjacency-list").size() == 6


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("4 4\n2 3\n1 3\n1 2 4\n3\n", {}, "METIS"),
        ('a,b\n"c\nd",a\n', {}, "line 2: a quotation mark"),
        ("p edge 2 1\ne 1 2\n", {}, "DIMACS"),
        ("a,b\nc,d\n", {"source": "x", "target": "b"}, "no column 'x'"),
        ("a,b\nc,d\n", {"source": "1"}, "together"),
        (GRAPHML, {"source": "1", "target": "2"}, "--source cannot apply"),
        (MATRIX_MARKET + "general\n9999999999 3 1\n1 1\n", {}, "limit"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


def test_the_command_says_what_it_read(cli, tmp_path):
    (path := tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"u v\na b\n"))
    command = "resilience", "score", path, "--mu", 0.1, "--p", 0.5
    line = "as an edge list (from: u, to: v): 2 vertices, 1 edge."
    assert line in json.loads(cli(*command, "--json")[1])["read"]
    assert line in " ".join(cli(*command)[1].split())


def test_an_apostrophe_is_removed_only_where_it_could_be_an_escape(read):
    assert set(read("'=a,b\nb,c\n")) == {"=a", "b", "c"}
    assert set(read("'=a,b\nb,=a\n")) == {"'=a", "=a", "b"}


def test_a_row_of_totals_is_pointed_out(read):
    assert "row of totals" in read("source,target,n\na,b,1\nTotal,,1\n").graph["notes"][0]
