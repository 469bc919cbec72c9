from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fiedler as fd
from fiedler.integrations.sklearn import CommunityEncoder, NodeEmbedder
from tests.support import BRIDGED_TRIANGLE_EDGES, make_planted_partition, make_plugin

GRAPH, TRUTH = make_planted_partition(3, 60)
TABLE = pd.DataFrame({"account": np.arange(180), "noise": np.random.default_rng(0).random(180)})


def test_community_encoder_works_in_column_transformer_under_grid_search():
    columns = ColumnTransformer([("graph", CommunityEncoder(GRAPH), ["account"])], remainder="passthrough")
    grid = {"columntransformer__graph__resolution": [0, 1]}
    search = GridSearchCV(make_pipeline(columns, LogisticRegression()), grid, cv=3).fit(TABLE, TRUTH)
    assert (search.best_params_, search.best_score_) == ({"columntransformer__graph__resolution": 1}, 1)
    assert search.best_estimator_[0].get_feature_names_out()[0] == "graph__community_0"


def test_node_embedder_supports_cross_validation_and_pandas_output():
    embedder = clone(NodeEmbedder(GRAPH, "spectral", dim=2).set_output(transform="pandas"))
    assert (
        cross_val_score(make_pipeline(embedder, KNeighborsClassifier()), TABLE[["account"]], TRUTH, cv=3).min() > 0.95
    )
    assert embedder.fit_transform(TABLE[["account"]]).columns.tolist() == ["dim_0", "dim_1"]


def test_node_embedder_trains_only_on_training_fold_labels():
    class Spy(fd.Embedder):
        name = "spy"
        inputs: ClassVar = {"labels": "labels"}

    def record_labels(graph, params, context):
        labelled_nodes.append(context.data["labels"].nodes.tolist())
        return np.zeros((graph.n_nodes, 1))

    labelled_nodes = []
    registry = fd.Registry()
    folds = KFold(3, shuffle=True, random_state=0)
    registry.register(make_plugin(embedders=[fd.Implementation(Spy, record_labels)]))
    pipeline = make_pipeline(NodeEmbedder(GRAPH, "spy", supervised=True, registry=registry), LogisticRegression())
    cross_val_score(pipeline, TABLE[["account"]], TRUTH, cv=folds)
    assert labelled_nodes == [train.tolist() for train, _ in folds.split(TABLE)]


def test_node_embedder_rejects_fixed_labels():
    with pytest.raises(fd.ParameterError, match="every fold"):
        NodeEmbedder(GRAPH, labels={0: 1}).fit([0])


def test_node_embedder_accepts_none_for_validation():
    embedder = NodeEmbedder(GRAPH, "gnn", dim=4, validation=None).fit([0])
    assert embedder.transform([0, 1]).shape == (2, 4)


def test_community_encoder_rejects_unknown_id():
    with pytest.raises(fd.InputError, match="99"):
        CommunityEncoder(BRIDGED_TRIANGLE_EDGES).fit([0]).transform([[99]])


def test_community_encoder_maps_unknown_id_to_zeros():
    assert CommunityEncoder(BRIDGED_TRIANGLE_EDGES, unknown="zeros").fit([0]).transform([5, 99]).tolist() == [
        [0, 1],
        [0, 0],
    ]


def test_community_encoder_supports_pandas_output():
    encoder = CommunityEncoder(fd.sample("three_cliques")).set_output(transform="pandas")
    assert encoder.fit_transform([[1], [9]]).to_dict("list") == {
        "community_0": [1, 0],
        "community_1": [0, 0],
        "community_2": [0, 1],
    }


@pytest.mark.parametrize("classifier", [RandomForestClassifier(5, random_state=0), SVC()])
def test_community_encoder_sparse_output_fits_trees_and_svms(classifier):
    ids = np.arange(1, 13)[:, None]
    cliques = np.arange(12) // 4
    pipeline = make_pipeline(CommunityEncoder(fd.sample("three_cliques"), sparse_output=True), classifier)
    assert pipeline.fit(ids, cliques).score(ids, cliques) == 1
