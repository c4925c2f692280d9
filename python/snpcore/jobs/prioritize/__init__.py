"""Ranks candidate genes by their place in a network, relative to known ones."""

from snpcore.biology.network import Network, read_network
from snpcore.jobs.prioritize.job import prioritize
from snpcore.jobs.prioritize.results import Ranking
from snpcore.jobs.prioritize.search import random_search
from snpcore.jobs.prioritize.walks import random_walk

__all__ = ["Network", "Ranking", "prioritize", "random_search", "random_walk", "read_network"]
