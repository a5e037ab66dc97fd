"""A morph's score as a function of its amount."""

from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array

SCORE_TOLERANCE = 0.05
"""Half of the last digit with which a score is displayed."""

_AMOUNTS = np.linspace(-1, 1, 201)
_AMOUNT_PENALTY = 1e-6  # Breaks ties between equal scores in favour of the smaller amount.


class ScoreCurve(NamedTuple):
    """A piecewise linear function, which need not be monotonic. `amounts` are ascending."""

    amounts: Array
    scores: Array

    def interpolate_score(self, amount: float) -> float:
        return float(np.interp(amount, self.amounts, self.scores))

    def find_amount(self, score: float) -> float:
        """Return the amount whose score is closest to `score`, or 0 if that displays as `score`.

        This minimises the first term of the 2010 paper's equation 5.
        """
        if abs(score - self.interpolate_score(0)) <= SCORE_TOLERANCE:
            return 0
        errors = abs(np.interp(_AMOUNTS, self.amounts, self.scores) - score)
        return round(float(_AMOUNTS[np.argmin(errors + _AMOUNT_PENALTY * abs(_AMOUNTS))]), 2)

    def select_ticks(self) -> dict[float, float]:
        """Return the scores at -1, 0 and 1 by amount, and any extremum that lies beyond them."""
        ticks = {amount: self.interpolate_score(amount) for amount in (-1.0, 0.0, 1.0)}
        lowest, highest = (round(extremum(ticks.values()), 1) for extremum in (min, max))
        for index in (self.scores.argmin(), self.scores.argmax()):
            if not lowest <= round(score := float(self.scores[index]), 1) <= highest:
                ticks[float(self.amounts[index])] = score
        return ticks
