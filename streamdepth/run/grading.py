"""Verdicts graded against labels, in memory that does not grow with the rows."""

import numpy as np
from numpy.typing import NDArray

# Scores are counted in bins of their log odds, which keeps apart those that crowd near 0 and 1.
_BINS = 2**20
_LOG_ODDS_LIMIT = 37.0


class Grades:
    """Counts of scored rows by label: 0 for normal and 1 for anomalous."""

    def __init__(self) -> None:
        self._by_score = np.zeros((2, _BINS + 1), dtype=np.int64)
        self.rows = np.zeros(2, dtype=np.int64)
        self.alerts = np.zeros(2, dtype=np.int64)
        self.unlabelled = 0

    def add(
        self, labels: NDArray[np.float64], scores: NDArray[np.float64], alerts: NDArray[np.bool_]
    ) -> None:
        """Take in scored rows. A label of NaN leaves its row out."""
        known = ~np.isnan(labels)
        self.unlabelled += int(np.count_nonzero(~known))
        classes, scores = labels[known].astype(np.intp), scores[known]
        with np.errstate(divide="ignore"):
            log_odds = np.log(scores) - np.log1p(-scores)
        bins = (np.clip(log_odds / _LOG_ODDS_LIMIT, -1, 1) + 1) * (_BINS / 2)
        np.add.at(self._by_score, (classes, bins.astype(np.intp)), 1)
        self.rows += np.bincount(classes, minlength=2)
        self.alerts += np.bincount(classes[alerts[known]], minlength=2)

    @property
    def roc_auc(self) -> float | None:
        """None unless both labels occur."""
        if not self.rows.all():
            return None
        normal, anomalous = self._by_score / self.rows[:, None]
        return float(anomalous @ (np.cumsum(normal) - normal / 2))

    def describe(self) -> list[str]:
        """The lines for the summary."""
        (normal, anomalous), (false, true) = self.rows.tolist(), self.alerts.tolist()
        auc = self.roc_auc
        unlabelled = f", {self.unlabelled:,} without a usable label" * (self.unlabelled > 0)
        return [
            f"Graded {normal + anomalous:,} scored rows: {anomalous:,} anomalous{unlabelled}",
            f"  ROC AUC       {'undefined (needs both labels)' if auc is None else f'{auc:.4f}'}",
            f"  precision     {_share(true, true + false, 'alerts')}",
            f"  recall        {_share(true, anomalous, 'anomalous rows')}",
            f"  false alarms  {_share(false, normal, 'normal rows')}",
        ]


def _share(part: int, whole: int, of: str) -> str:
    return f"{part / whole:.4f} ({part:,} of {whole:,} {of})" if whole else f"undefined (no {of})"
