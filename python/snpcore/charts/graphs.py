"""Pictures of networks."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from snpcore.charts.canvas import GREY, INK, LABEL, Canvas, Floats, Plot, colour, floats
from snpcore.charts.text import shorten

Edges = Sequence[tuple[int, int, float]]


def network(
    names: Sequence[object],
    edges: Edges,
    *,
    sizes: ArrayLike | None = None,
    groups: Sequence[str] | None = None,
    tips: Sequence[object] | None = None,
    layout: Literal["spring", "ring"] = "spring",
    title: str = "",
    caption: str = "",
) -> Plot:
    """Nodes joined by (index, index, weight) edges, with diameter by `sizes` and a colour for each group.

    `spring` suits short names and up to a few hundred nodes. `ring` keeps the given order, clockwise
    from the top, and has room for long names on up to about 60 nodes.
    """
    n, ring = len(names), layout == "ring"
    members = list(groups) if groups is not None else [""] * n
    fills = {group: colour(index) for index, group in enumerate(dict.fromkeys(members))}
    height = max(110 + 30 * ((n + 1) // 2), min(180 + 22 * n, 380)) if ring else min(300 + 8 * n, 680)
    canvas = Canvas(title, height, wide=True, legend=list(fills.items())[:16])
    importance = np.nan_to_num(floats(sizes)) if sizes is not None else np.ones(n)
    radii = 4 + (8 if sizes is not None else 3) * importance / (importance.max(initial=0) or 1)
    unit = _ring(n) if ring else _spring(n, edges)
    middle = np.array([canvas.width / 2, (canvas.top + canvas.height) / 2])
    at = middle + unit * [190 if ring else middle[0] - 70, (canvas.height - canvas.top) / 2 - 20]
    heaviest = max((weight for _, _, weight in edges), default=0) or 1
    for a, b, weight in sorted(edges, key=lambda edge: edge[2]):
        between = (at[a] + at[b]) / 2
        bend = between + (middle - between) * (0.6 if ring else 0)
        curve = "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(*at[a], *bend, *at[b])
        stroke = fills[members[a]] if ring and members[a] == members[b] else GREY
        thickness = 0.4 + (3.2 if ring else 1.4) * weight / heaviest
        canvas.add("path", d=curve, fill="none", stroke=stroke, stroke_width=thickness, opacity=0.4)
    for node, (x, y) in enumerate(at):
        canvas.dot(x, y, radii[node], fills[members[node]], tips[node] if tips is not None else names[node])
        canvas.reserve(x - radii[node], y - radii[node], x + radii[node], y + radii[node])
    for node in np.argsort(-importance, kind="stable").tolist():
        x, y = at[node]
        if not ring:
            canvas.label(x, y, names[node], radii[node] + 3)
            continue
        side = 1 if x > middle[0] else -1
        name = shorten(names[node], middle[0] - abs(x - middle[0]) - 22, LABEL)
        canvas.text(x + 17 * side, y + 4, name, "start" if side > 0 else "end", fill=INK, tip=names[node])
    return canvas.finish(caption)


def _ring(n: int) -> Floats:
    """Points down the right of a circle and up its left, evenly spaced in height so that names never meet."""
    right = (n + 1) // 2
    y = np.r_[np.linspace(-1, 1, right), np.linspace(1, -1, n - right)] if n > 2 else np.zeros(n)
    return np.column_stack([np.sqrt(1 - 0.92 * y**2) * np.where(np.arange(n) < right, 1, -1), y])


def _spring(n: int, edges: Edges) -> Floats:
    """A force-directed layout in the square from −1 to 1."""
    import rustworkx

    if n < 2:
        return np.zeros((n, 2))
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(n + 1))
    graph.add_edges_from([(a, b, 1.0) for a, b, _ in edges])
    # A weak tie from every node to an unseen hub keeps the components from drifting apart.
    graph.add_edges_from([(node, n, 0.3) for node in range(n)])
    placed = rustworkx.spring_layout(graph, weight_fn=float, num_iter=200, repulsive_exponent=2, seed=1)
    points = np.array([placed[node] for node in range(n)])
    return 2 * (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9) - 1
