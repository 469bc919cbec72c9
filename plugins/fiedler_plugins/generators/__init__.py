"""The parameter models of the built-in generators."""

from fiedler_plugins.block_model.generator import BlockModel
from fiedler_plugins.generators.barabasi_albert import BarabasiAlbert
from fiedler_plugins.generators.configuration import Configuration
from fiedler_plugins.generators.erdos_renyi import ErdosRenyi
from fiedler_plugins.generators.gaussian_cloud import GaussianCloud
from fiedler_plugins.generators.gaussian_copula import GaussianCopula
from fiedler_plugins.generators.kronecker import Kronecker
from fiedler_plugins.generators.lfr import LFR
from fiedler_plugins.generators.rewiring import Rewiring
from fiedler_plugins.generators.small_world import SmallWorld

__all__ = [
    "LFR",
    "BarabasiAlbert",
    "BlockModel",
    "Configuration",
    "ErdosRenyi",
    "GaussianCloud",
    "GaussianCopula",
    "Kronecker",
    "Rewiring",
    "SmallWorld",
]
