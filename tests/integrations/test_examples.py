import json
import runpy
import socket
import threading
import time
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
import rustworkx as rx
import uvicorn

import fiedler as fd
from fiedler.testing import assert_conforms
from tests.support import BRIDGED_TRIANGLE_EDGES, ROOT, get_graph_signature, make_random_graph

EDGES = [[f"n{source}", f"n{target}"] for source, target in BRIDGED_TRIANGLE_EDGES]


def load_example(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "docs" / "examples" / name)))


def test_rustworkx_backend_example_runs_and_conforms():
    registry = fd.Registry(fd.Config(backends=["rustworkx"]))
    registry.register(load_example("rustworkx_backend.py"), "rustworkx")
    assert registry.generate("erdos_renyi", n=30, p=1).provenance.backend == "rustworkx"
    assert registry.generate("erdos_renyi", n=30, m=5).provenance.backend == "native"
    assert registry.detect(rx.generators.barbell_graph(5, 0)).n_communities == 2
    graph = make_random_graph(0, directed=True, weighted=True, loops=True)
    assert get_graph_signature(registry.as_graph(registry.convert(graph, "rustworkx"))) == get_graph_signature(graph)
    assert_conforms("rustworkx", registry=registry)


@pytest.fixture
def service():
    """Serve the example app on a free local port, and yield a function that sends it a request."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(load_example("service.py").app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.01)

        def send_request(path, body=None):
            url = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
            request = urllib.request.Request(
                url, body and json.dumps(body).encode(), {"content-type": "application/json"}
            )
            try:
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    request, timeout=100
                ) as response:
                    return response.status, json.load(response)
            except urllib.error.HTTPError as error:
                with error:
                    return error.code, json.load(error)

        yield send_request
        server.should_exit = True
        thread.join()


def test_service_lists_detector_schemas(service):
    assert service("/detectors")[1]["leiden"]["properties"]["resolution"]["minimum"] == 0


def test_service_detects_communities(service):
    assert service("/detectors/leiden", {"edges": EDGES}) == (200, {f"n{node}": node // 3 for node in range(6)})


def test_service_rejects_data_input_as_parameter(service):
    status, response = service("/detectors/leiden", {"edges": EDGES, "params": {"initial": "labels.csv"}})
    assert (status, "unknown parameter 'initial'" in response["detail"]) == (422, True)
