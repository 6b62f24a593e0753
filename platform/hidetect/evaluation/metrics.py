"""The paper's six metrics, and recall where few people are flagged. AI is the positive class."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, f1_score, recall_score, roc_auc_score, roc_curve


def metrics(is_ai: NDArray[np.bool_], scores: NDArray[np.float64], flagged: NDArray[np.bool_]) -> dict[str, float]:
    """Recall and F1 are macro averages. With a class missing, there are only the counts."""
    counts = {"human_texts": int((~is_ai).sum()), "ai_texts": int(is_ai.sum())}
    if not all(counts.values()):
        return {**counts}
    fpr, tpr, _ = roc_curve(is_ai, scores, drop_intermediate=False)
    figures = {
        "accuracy": (is_ai == flagged).mean(),
        "recall": recall_score(is_ai, flagged, average="macro"),
        "f1": f1_score(is_ai, flagged, average="macro"),
        "auroc": roc_auc_score(is_ai, scores),
        "fpr_at_95_tpr": fpr[tpr >= 0.95].min(),
        "aupr": average_precision_score(is_ai, scores),
        "tpr_at_1_fpr": tpr[fpr <= 0.01].max(),
        "human_flagged": flagged[~is_ai].mean(),
    }
    return {**counts, **{name: float(value) for name, value in figures.items()}}
