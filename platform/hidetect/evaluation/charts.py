"""An evaluation's charts, each as an image that a page can hold inline."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidetect.evaluation.findings import Findings

_FEWEST_TO_MAP = 3


def roc(found: Sequence[Findings]) -> str | None:
    if found[0].is_ai.all() or not found[0].is_ai.any():
        return None
    axes = _axes("Human texts flagged", "AI texts flagged")
    least = min(0.5 / (~found[0].is_ai).sum(), 0.01)
    for one in found:
        human, ai = one.ranking.roc()
        # Sampled along the axis, so that the image's size does not grow with the corpus.
        fpr = np.geomspace(least, 1, 400)
        tpr = ai[np.searchsorted(human / human[-1], fpr, side="right") - 1] / ai[-1]
        (line,) = axes.step(fpr, tpr, where="post", label=one.name.replace("$", r"\$"))
        if one.has_threshold:
            point = max(one.flagged[~one.is_ai].mean(), least), one.flagged[one.is_ai].mean()
            axes.plot(*point, "o", color=line.get_color(), clip_on=False)
    axes.set(xscale="log", xlim=(least, 1), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    return _image(axes)


def distribution(one: Findings) -> str:
    """On the scale of logits, since sure scores crowd at 0 and 1."""
    axes, untouched = _axes("Logit of the score", "Share of the class"), one.where("method", None)
    logits = np.log(one.scores / (1 - one.scores))
    edges = np.histogram_bin_edges(logits, 40)
    classes = {"human": ~one.is_ai, "AI": one.is_ai & untouched, "humanized AI": one.is_ai & ~untouched}
    for name, rows in classes.items():
        if rows.any():
            axes.stairs(np.histogram(logits[rows], edges)[0] / rows.sum(), edges, fill=True, alpha=0.5, label=name)
    return _image(axes)


def sweep(points: list[dict[str, Any]]) -> str | None:
    if not points:
        return None
    axes = _axes("The coarse score from which a passage ends as AI", "")
    places = [f"{point['ai_exit']:g}" if point["ai_exit"] < 1 else "never" for point in points]
    lines = {
        "f1": "F1",
        "ai_flagged": "AI flagged",
        "human_flagged": "human flagged",
        "routed_share": "passages routed",
    }
    for key, title in lines.items():
        if key in points[0]:
            axes.plot(places, [point[key] for point in points], marker=".", label=title)
    axes.set(ylim=(-0.02, 1.02))
    return _image(axes)


def embedding_map(one: Findings) -> str | None:
    """The first two principal components of the directions, which is what the contrastive loss shapes."""
    if len(one.vectors) < _FEWEST_TO_MAP:
        return None
    vectors, kinds = (np.array([row[column] for row in one.vectors]) for column in ("vector", "kind"))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    axes, points = _axes("", ""), left[:, :2] * lengths[:2]
    for kind in sorted(set(kinds), reverse=True):
        axes.scatter(points[kinds == kind, 0], points[kinds == kind, 1], s=10, alpha=0.7, linewidths=0, label=kind)
    axes.set(xticks=[], yticks=[])
    return _image(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(6.4, 4), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _image(axes: Axes) -> str:
    axes.legend(fontsize="small")
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"
