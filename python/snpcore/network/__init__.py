"""Ranks candidate genes by their place in a network, relative to known ones."""

from snpcore.network.graph import Network, read_network
from snpcore.network.ranking import prioritize
from snpcore.network.results import Ranking
from snpcore.network.search import random_search
from snpcore.network.walks import random_walk

__all__ = ["Network", "Ranking", "prioritize", "random_search", "random_walk", "read_network"]
