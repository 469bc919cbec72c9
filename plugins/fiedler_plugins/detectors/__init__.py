"""The parameter models of the built-in detectors."""

from fiedler_plugins.block_model.detector import BlockInference
from fiedler_plugins.detectors.attributed import Attributed
from fiedler_plugins.detectors.clique_percolation import CliquePercolation
from fiedler_plugins.detectors.ego_splitting import EgoSplitting
from fiedler_plugins.detectors.girvan_newman import GirvanNewman
from fiedler_plugins.detectors.label_propagation import LabelPropagation
from fiedler_plugins.detectors.leading_eigenvector import LeadingEigenvector
from fiedler_plugins.detectors.local import Local
from fiedler_plugins.detectors.overlapping import Overlapping
from fiedler_plugins.detectors.walktrap import Walktrap
from fiedler_plugins.map_equation.infomap import Infomap
from fiedler_plugins.modularity.fast_greedy import FastGreedy
from fiedler_plugins.modularity.leiden import Leiden
from fiedler_plugins.modularity.louvain import Louvain
from fiedler_plugins.spectral.detector import Spectral

__all__ = [
    "Attributed",
    "BlockInference",
    "CliquePercolation",
    "EgoSplitting",
    "FastGreedy",
    "GirvanNewman",
    "Infomap",
    "LabelPropagation",
    "LeadingEigenvector",
    "Leiden",
    "Local",
    "Louvain",
    "Overlapping",
    "Spectral",
    "Walktrap",
]
