import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.morph.curve import ScoreCurve

scores = st.floats(1, 10)
curves = st.lists(scores, min_size=5, max_size=5).map(
    lambda values: ScoreCurve(np.linspace(-1, 1, 5), np.array(values))
)


@given(curves)
def test_ticks_span_displayed_range_of_any_curve(curve):
    ticks = curve.select_ticks()
    for extremum in (min, max):
        assert f"{extremum(ticks.values()):.1f}" == f"{extremum(curve.scores):.1f}"
    assert ticks == {amount: curve.interpolate_score(amount) for amount in {-1, 0, 1, *ticks}}


@given(curves, scores)
def test_found_amount_gives_nearest_reachable_score(curve, target):
    expected = np.clip(target, curve.scores.min(), curve.scores.max())
    assert abs(curve.interpolate_score(curve.find_amount(target)) - expected) <= 0.1
