"""How a notion's depth and its outlyingness convert into each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array


def score_of(outlyingness: Any) -> Any:
    """Outlyingness as a score in [0, 1]. For projection depth, that is 1 - depth."""
    return 1 - 1 / (1 + outlyingness)


@dataclass(frozen=True)
class DistanceScale:
    """For notions of the form 1 / (1 + distance), or with the distance squared."""

    squared: bool = False

    def depth(self, outlyingness: Any) -> Any:
        # A product rounds alike for a float and an array, which a power does not.
        return 1 / (1 + (outlyingness * outlyingness if self.squared else outlyingness))

    def outlyingness(self, depth: Array) -> Array:
        return (1 / depth - 1) ** (0.5 if self.squared else 1)

    def ranked(self, depth: Array, distance: Array) -> Array:
        """The outlyingness; the distance stands in where no depth was found."""
        return np.where(depth > 0, self.outlyingness(np.maximum(depth, 1e-300)), distance)


class VanishingScale:
    """For notions that reach 0. Rows of depth 0 follow all others, in the order of a distance."""

    SMALLEST_DEPTH = 1e-12
    _OUTSIDE = 8.0  # beyond the outlyingness of the smallest depth

    def depth(self, outlyingness: Any) -> Any:
        # Rounding restores a depth such as 1/4, which the logarithm blurs.
        inside = np.round(np.exp(-(outlyingness**2) / 2), 14)
        return np.where(outlyingness >= self._OUTSIDE, 0.0, inside)

    def outlyingness(self, depth: Array) -> Array:
        return np.sqrt(np.abs(2 * np.log(np.clip(depth, self.SMALLEST_DEPTH, 1))))

    def ranked(self, depth: Array, distance: Array) -> Array:
        return np.where(depth > 0, self.outlyingness(depth), self._OUTSIDE + distance)


class BoxScale:
    """Depth 1 up to the walls of the box, at outlyingness 1, and 0 beyond."""

    def depth(self, outlyingness: Any) -> Any:
        return np.where(np.isnan(outlyingness), np.nan, outlyingness <= 1)

    def outlyingness(self, depth: Array) -> Array:
        return np.ones_like(depth)


Scale = DistanceScale | VanishingScale | BoxScale
