"""Rewrite the accuracy tables of docs/benchmarks.md: ``python -m tests.benchmarks.accuracy``."""

import numpy as np

import fiedler as fd
from tests.benchmarks import results_page
from tests.benchmarks.labeled_graphs import load_labeled_graph
from tests.benchmarks.overlap import CIRCLE_EGOS, PLANTED_OVERLAP, load_circles

DISJOINT_METHODS = [
    "leiden",
    "louvain",
    "infomap",
    "block_model",
    "spectral",
    "label_propagation",
    "walktrap",
    "fast_greedy",
    "leading_eigenvector",
]
OVERLAPPING_METHODS = ["overlapping", "ego_splitting", "clique_percolation", "infomap", "leiden"]
LABELED_GRAPHS = ["football", "email-Eu-core", "polblogs", "cora", "lastfm_asia"]


def measure_disjoint_detectors():
    datasets = {"LFR": {"model": "lfr", "n": 2000, "mu": [0.3, 0.6, 0.7]}}
    datasets |= {name: load_labeled_graph(name) for name in LABELED_GRAPHS}
    return fd.benchmark_detectors(DISJOINT_METHODS, datasets)


def measure_overlapping_detectors():
    datasets = PLANTED_OVERLAP | {f"circles {ego}": load_circles(ego) for ego in CIRCLE_EGOS}
    return fd.benchmark_detectors(OVERLAPPING_METHODS, datasets)


def format_table(benchmark):
    """Return Markdown with a row for each detector and a column for each dataset, whose best quality is in bold."""
    rows_by_method = {}
    for row in benchmark.rows:
        rows_by_method.setdefault(row.method, []).append(row)
    dataset_labels = list(dict.fromkeys(row.dataset_label for row in benchmark.rows))
    qualities = np.array([[row.quality for row in rows] for rows in rows_by_method.values()], float)
    best_qualities = np.nanmax(qualities.round(2), axis=0)
    lines = [["Detector", *dataset_labels, "Total time"], ["---", *["--:"] * (len(dataset_labels) + 1)]]
    for method, rows in rows_by_method.items():
        cells = [_format_quality(row, best) for row, best in zip(rows, best_qualities, strict=True)]
        seconds = sum(row.seconds or 0 for row in rows)
        lines.append([f"`{method}`", *cells, results_page.format_duration(seconds)])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _format_quality(row, best_quality):
    """Return the quality of ``row``, with its standard error in units of the last digit if that rounds to 1 or more."""
    if row.quality is None:
        return "failed"
    text = f"{row.quality:z.2f}"
    if round(row.quality, 2) == best_quality:
        text = f"**{text}**"
    error_in_hundredths = round(100 * (row.standard_error or 0))
    return f"{text} ({error_in_hundredths})" if error_in_hundredths else text


def main():
    text = results_page.PAGE_PATH.read_text(encoding="utf-8")
    for heading, measure in [
        ("Accuracy: disjoint communities", measure_disjoint_detectors),
        ("Accuracy: overlapping communities", measure_overlapping_detectors),
    ]:
        benchmark = measure()
        print(benchmark, flush=True)
        text = results_page.replace_table(text, heading, format_table(benchmark))
    results_page.PAGE_PATH.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
