"""Rating scales, and their mapping to the ten bins."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from beautydesk.util.errors import UserError

_NUMBER = r"\s*(-?\d+(?:[.,]\d+)?)\s*"
_RANGE = re.compile(f"{_NUMBER}(?:-|–|to){_NUMBER}")
_MIN_COUNT_TEN_POINT, _MIN_COUNT_OTHER = 4, 6  # Ratings needed to detect outliers.
_MAX_OUTLIER_FRACTION = 0.1
_TEN_POINT_OUTLIER_GAP = 5
_OUTLIER_GAP_FACTOR = 4  # Multiple of the inliers' range.


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def from_string(cls, text: str) -> Self:
        if match := _RANGE.fullmatch(text.replace("\N{MINUS SIGN}", "-")):
            low, high = (float(end.replace(",", ".")) for end in match.groups())
            if low < high and math.isfinite(high - low):
                return cls(low, high)
        raise UserError(f"“{text}” is not a scale. Give its lowest and highest rating, as in 1-5.")

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    def contains_rating(self, rating: float) -> bool:
        if self == TEN_POINT_SCALE:  # Exported ratings lie within 0.5 of their bin.
            return self.low - 0.5 <= rating < self.high + 0.5
        return self.low <= rating <= self.high

    def to_ten_point(self, rating: float) -> float:
        if self == TEN_POINT_SCALE:
            return rating
        half_span = self.high / 2 - self.low / 2  # Halved to prevent overflow.
        fraction = (rating / 2 - self.low / 2) / half_span if half_span else 0.5
        return TEN_POINT_SCALE.low + (TEN_POINT_SCALE.high - TEN_POINT_SCALE.low) * fraction


STAR_SCALE = Scale(1, 5)
TEN_POINT_SCALE = Scale(1, 10)
COMMON_SCALES = (STAR_SCALE, TEN_POINT_SCALE, Scale(0, 5), Scale(0, 10))


def rating_to_bin(ten_point_rating: float) -> int:
    return int(ten_point_rating + 0.5)


def infer_scale(ratings: Sequence[float]) -> Scale:
    """Return the first of `COMMON_SCALES` that contains all `ratings`, or else their range."""
    span = Scale(min(ratings), max(ratings))
    if span.low < 1 and span.high <= 1:
        return span
    return next((s for s in COMMON_SCALES if s.low <= span.low and span.high <= s.high), span)


def compute_inlier_range(ratings: Sequence[float]) -> Scale:
    """Return the range of `ratings` without isolated outliers, which are probably typos."""
    ordered = sorted(ratings)
    if len(ordered) < _MIN_COUNT_TEN_POINT:
        return Scale(ordered[0], ordered[-1])
    tail_count = max(1, int(_MAX_OUTLIER_FRACTION * len(ordered)))
    low, high = ordered[tail_count], ordered[-tail_count - 1]
    is_ten_point = low >= 0 and (low >= 1 or high > 1) and high <= TEN_POINT_SCALE.high

    def is_inlier(rating: float, gap: float) -> bool:
        if is_ten_point:
            return 0 <= rating <= TEN_POINT_SCALE.high or gap <= max(
                high - low, _TEN_POINT_OUTLIER_GAP
            )
        spread = high - low or abs(high) or 1
        return gap <= _OUTLIER_GAP_FACTOR * spread or len(ordered) < _MIN_COUNT_OTHER

    for _ in range(2):  # Extending one end increases the gap allowed at the other.
        for rating in ordered[-tail_count:]:
            if rating > high and is_inlier(rating, rating - high):
                high = rating
        for rating in reversed(ordered[:tail_count]):
            if rating < low and is_inlier(rating, low - rating):
                low = rating
    return Scale(low, high)
