"""One view's directions over all sensors, the edges along each, and a row's scores along them."""

import numpy as np

from streamdepth.series import tuning
from streamdepth.series.kernels.depth import WIDEST_PART
from streamdepth.series.kernels.views import LONG_SWING, ROUGHNESS, SIMILAR, SWING
from tests.series.naive.window import LEVEL_VIEWS, edges_of


class Directions:
    """Each sensor alone, each given the others, and the length of all deviations together."""

    def __init__(self, view, forecasts, signals, values_seen):
        windows = [forecast.window for forecast in forecasts]
        floors = [_floor(view, forecast) for forecast in forecasts]
        weights = np.array([window.weights(view) for window in windows])
        weights[[_is_blind(view, *each) for each in zip(forecasts, values_seen, strict=True)]] = 0
        trust = np.min([window.trust(view) for window in windows], axis=0)

        self.alone = list(map(edges_of, signals, weights, floors))
        weights[[edges.widest == np.inf for edges in self.alone]] = 0
        deviations = np.where(weights[:, None] > 0, self._centred(signals), np.nan)

        self.factors = self._factors(np.nan_to_num(deviations), trust)
        residuals = deviations + np.tensordot(self.factors, np.nan_to_num(deviations), 1)
        self.given = list(map(edges_of, residuals, np.minimum(weights, trust), floors))

        lengths = self._length(deviations)
        self.joint = edges_of(lengths, weights.max(axis=0) * trust, WIDEST_PART / 60)

    def measure(self, signals):
        """A row's scores alone, given the others and together, and what the others leave."""
        deviations = self._centred(signals)
        residuals = deviations + self.factors @ np.nan_to_num(deviations)
        residuals -= [edges.centre for edges in self.given]
        # A blank sensor may be anywhere within its edges.
        unknown = np.where(np.isnan(deviations), [edges.widest for edges in self.alone], 0)
        sizes = abs(residuals) - abs(self.factors) @ np.nan_to_num(unknown)
        alone = [e.outlyingness(d, abs(d)) for e, d in zip(self.alone, deviations, strict=True)]
        given = [e.outlyingness(*d) for e, *d in zip(self.given, residuals, sizes, strict=True)]
        length = self._length(deviations) - self.joint.centre
        return alone, given, self.joint.outlyingness(length, length), residuals

    def _centred(self, signals):
        return np.array([s - edges.centre for s, edges in zip(signals, self.alone, strict=True)])

    def _length(self, deviations):
        parts = [edges.in_edges(d) for edges, d in zip(self.alone, deviations, strict=True)]
        return np.linalg.norm(np.minimum(np.nan_to_num(parts), WIDEST_PART), axis=0)

    def _factors(self, deviations, trust):
        """Minus each sensor's regression on the others, from shrunk correlations of even rows."""
        count, stretches = len(deviations), trust.sum()
        _, below, above, _, _ = np.transpose(self.alone)[:, :, None, None]
        clipped = np.clip(deviations[:, ::2], -below, above) / np.maximum(below, above)
        products = np.einsum("ars,brs,s->ab", clipped, clipped, trust)
        covariances = products / (stretches * tuning.STRETCH_ROWS / 2)
        spreads = np.sqrt(np.diag(covariances)) + 0.02
        shrinkage = tuning.SHRINKAGE * (1 + 10 * count / stretches) * np.eye(count)
        precision = np.linalg.inv(covariances / np.outer(spreads, spreads) + shrinkage)
        units = spreads * np.maximum(below, above).ravel()
        units[units == np.inf] = np.nan
        factors = precision / np.diag(precision)[:, None] * np.outer(units, 1 / units)
        return np.nan_to_num(factors - np.eye(count))


def _is_blind(view, forecast, values_seen):
    if view in (SWING, LONG_SWING):
        return bool(forecast.slope and values_seen < 5 * tuning.SPANS[-1])
    young = forecast.window.newest < tuning.LEVEL_VIEW_STRETCHES / (2 if view == SIMILAR else 1)
    return view in LEVEL_VIEWS and bool(forecast.slope or young)


def _floor(view, forecast):
    if view == SIMILAR:
        return forecast.floor + forecast.noise / 2
    return np.sqrt(forecast.floor / 10) if view == ROUGHNESS else forecast.floor
