"""Connected components of groups that have members in common."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from locusmith.array_types import Ints


def label_connected_components(group_indices: Ints, member_indices: Ints) -> Ints:
    """Return each group's component label in a bipartite graph of groups and members.

    `group_indices` and `member_indices` are the (edges,) endpoints, each numbered from 0.
    """
    n_groups = int(group_indices.max()) + 1
    n_nodes = n_groups + int(member_indices.max()) + 1
    edges = (group_indices, member_indices + n_groups)
    graph = coo_array((np.ones(len(group_indices)), edges), (n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1][:n_groups]
