"""The prose of a report, written for a reader who knows nothing of networks."""

import numpy as np

from fiedler.analysis.significance.monte_carlo import Significance
from fiedler.reporting.findings import Findings
from fiedler.runtime.errors import format_count
from fiedler.session import Registry

_MIN_DECISIVE_RUN_COUNT = 19
"""With fewer runs, p can't reach 0.05."""
_KIND_DESCRIPTIONS = {
    "overlapping": "Here a node can be in several, or in none.",
    "local": "Each of these was grown round one node, so most nodes may be in none.",
    "nested": "Here the large ones are divided further, so a node has one at each level.",
    "layered": "Here each is followed through the layers, so a node can change. The links shown are of all the layers.",
}


def format_headline(findings: Findings) -> str:
    """Return a sentence with the number of communities and the outcome of the significance test."""
    communities = findings.subject.communities
    test_result = findings.significance
    if not communities.graph.n_edges:
        return "There are no communities to find."
    adjective = "" if findings.subject.kind == "layered" else findings.subject.kind
    count = format_count(
        communities.n_communities, f"{adjective} community".lstrip(), f"{adjective} communities".lstrip()
    )
    if not isinstance(test_result, Significance):
        return f"{count}."
    if communities.n_communities == 1:
        return "The network doesn't divide."
    if test_result.significant:
        return f"{count}, and they stand out from chance."
    if len(test_result.null) < _MIN_DECISIVE_RUN_COUNT:
        return f"{count}, with too few runs to test them."
    return f"{count}, but they don't stand out from chance."


def format_introduction(findings: Findings) -> list[str]:
    """Return sentences on what a community is, on their sizes, and on the graph's components."""
    subject = findings.subject
    if not subject.communities.graph.n_edges:
        return ["The graph has no edges."]
    sentences = ["A community is a group of nodes, such as accounts or people, that are closely linked to each other."]
    if subject.kind:
        sentences.append(_KIND_DESCRIPTIONS[subject.kind])
    sizes = np.diff(subject.membership_matrix.indptr)
    if len(sizes) > 1:
        sentences.append(f"The largest has {format_count(int(sizes.max()), 'node')}, and the smallest {sizes.min():,}.")
    singleton_count = np.count_nonzero(sizes == 1)
    if singleton_count > 1:
        sentences.append(f"Single nodes make up {singleton_count:,} of them.")
    description = findings.description
    if description and description.n_components > 1:
        sentences.append(
            f"The network is in {description.n_components:,} unconnected pieces; "
            f"the largest holds {description.giant_share:.1%} of the nodes."
        )
    return sentences


def format_evidence(test_result: Significance | str, registry: Registry) -> list[str]:
    """Return paragraphs that explain the significance test, first in words and then in figures.

    If ``test_result`` is a string, the reason why the test was skipped, return one sentence that states it.
    """
    if isinstance(test_result, str):
        return [f"They were not tested against chance: {test_result}."]
    run_count = len(test_result.null)
    as_good_count = round(test_result.p * (run_count + 1)) - 1
    score_class = registry.algorithms("score").get(test_result.score)
    score_description = getattr(score_class, "report_description", None) or f"The score {test_result.score}"
    return [
        f"Even random links form groups. So the links were shuffled {run_count:,} times, and each shuffle was "
        f"searched for communities. {as_good_count or 'None'} of them divided as clearly as the real network.",
        f"{score_description} is {test_result.observed:,.3f} here. In the shuffles, which are random "
        f"{test_result.compared_with}, it is {test_result.null_mean:,.3f}, give or take {test_result.null_std:,.3f}. "
        f"The chance of so clear a division by luck, known as p, is put at {test_result.p:.2g}.",
    ]
