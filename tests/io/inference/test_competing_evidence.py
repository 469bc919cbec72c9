"""Tables in which the names and the values point to different columns, and ordinary tables with little evidence."""

import networkx as nx
import numpy as np
import pytest

import fiedler as fd
from tests.io.inference.test_endpoints import format_rows, read_text
from tests.support import to_ordered_edge_dict

KARATE_ROWS = list(nx.karate_club_graph().edges(data="weight"))


@pytest.mark.parametrize(
    "text",
    [
        "iban,counterparty_iban,currency_id,type_id\nDE1,DE2,1,1\nDE2,DE3,1,2\nDE3,DE1,2,2\n",
        "author,reply_to,post_id\nann,bob,1\nbob,cy,1\ncy,ann,2\n",
        "screen_name,mentioned,tweet_id,user_id\nann,bob,90,1\nbob,cy,91,2\ncy,ann,90,3\nann,cy,92,1\n",
        "srcaddr,dstaddr,src_port,dst_port\n1.1.1.1,2.2.2.2,5001,443\n2.2.2.2,3.3.3.3,5000,80\n",
        "director,company,from,to\na,X,Jan 2010,Feb 2020\nb,X,Mar 2012,Feb 2021\n",
        "director,company,from,to\na,X,1880,1901\nb,X,1890,1959\n",
        "account,counterparty,from,to\na,b,USD,EUR\nb,c,EUR,USD\nc,a,USD,EUR\n",
        "drug,target,source\nasp,COX1,DrugBank\nasp,COX2,ChEMBL\nibu,COX1,DrugBank\nibu,COX2,DrugBank\n",
        "sender,receiver,source,target\na,b,web,sms\nb,c,app,sms\nc,a,web,mail\n",
    ],
    ids=lambda text: text.partition("\n")[0],
)
def test_read_never_takes_attributes_for_endpoints(text):
    expected = {cell for line in text.splitlines()[1:] for cell in line.split(",")[:2]}
    try:
        outcome = set(read_text(text, weight=None).nodes)
    except fd.FileError as error:
        outcome = "source= and target=" in str(error)
    assert outcome in (expected, True)


@pytest.mark.parametrize(
    "text",
    [
        "id,kind,source,target\n1,x,a,b\n2,y,b,c\n",
        "from_name,to_name,from,to\nAnn,Bob,a,b\nBob,Cy,b,c\n",
        "payer_bank,payee_bank,payer,payee\nX,Y,a,b\nY,X,b,c\n",
    ],
)
def test_read_takes_named_endpoints_after_their_attributes(text):
    assert list(read_text(text).nodes) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("node_count", "edge_count", "max_weight"), [(10, 20, 10), (30, 100, 100), (100, 300, 100), (1000, 3000, 1000)]
)
@pytest.mark.parametrize("seed", range(3))
def test_read_takes_integer_weights_in_the_range_of_the_ids(node_count, edge_count, max_weight, seed):
    edges = list(nx.gnm_random_graph(node_count, edge_count, seed=seed).edges)
    weights = np.random.default_rng(seed).integers(1, max_weight + 1, edge_count).tolist()
    expected = dict(zip(edges, weights, strict=True))
    assert (
        to_ordered_edge_dict(read_text(format_rows((*edge, weight) for edge, weight in expected.items()))) == expected
    )


def test_read_takes_weighted_star():
    expected = {(0, leaf): weight for leaf, weight in enumerate([4, 5, 3, 1, 2, 2, 1, 3], 1)}
    assert (
        to_ordered_edge_dict(read_text(format_rows((*edge, weight) for edge, weight in expected.items()))) == expected
    )


@pytest.mark.parametrize("header", ["winner,loser,games", "V1,V2,V3", "Var1,Var2,Freq", "von,nach,anzahl"])
def test_read_takes_simple_graph_under_unknown_names(header):
    graph = read_text(header + "\n" + format_rows(KARATE_ROWS, ","))
    assert to_ordered_edge_dict(graph).keys() == {(source, target) for source, target, _ in KARATE_ROWS}


def test_read_takes_frequency_table_from_r():
    text = '"","Var1","Var2","Freq"\n"1","a","x",2\n"2","b","x",0\n"3","a","y",3\n"4","b","y",1\n'
    assert to_ordered_edge_dict(read_text(text, weight="Freq")) == {("a", "x"): 2, ("a", "y"): 3, ("b", "y"): 1}


def test_read_rejects_snapshot_times_as_weights():
    rows = [(source, target, index // 12 * 20) for index, (source, target, _) in enumerate(KARATE_ROWS)]
    with pytest.raises(fd.FileError, match="looks like times"):
        read_text(format_rows(rows))


@pytest.mark.parametrize("error_value", ["#REF!", "#N/A"])
def test_read_rejects_spreadsheet_error_as_target(error_value):
    with pytest.raises(fd.FileError, match=r"line 3.*error value"):
        read_text(f"source,target\na,b\nb,{error_value}\nc,{error_value}\n")


def test_read_keeps_two_spellings_of_one_number_distinct():
    assert set(read_text("source,target\n1e+05,3\n100000,3\n").nodes) == {"1e+05", "100000", "3"}
