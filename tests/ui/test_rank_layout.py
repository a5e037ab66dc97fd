"""The geometry of the Rank page: featured tiles, and what is shown in a small window."""

import itertools
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QRect
from PySide6.QtWidgets import QPushButton

from beautydesk.photos.find import SkippedFile
from beautydesk.ranking.state import FlagState
from beautydesk.ui.pages.rank.tiles.featured_layout import FeaturedLayout
from beautydesk.util.skip_reasons import SkipReason
from tests.helpers import load_sample
from tests.ranking.test_rank import compose_side_by_side
from tests.ui.accessibility import find_unnamed_elements, measure_focus_visibility
from tests.ui.test_rank_page import open_rank_page, press_decision_keys

SMALL_WINDOW_SIZE = 933, 560  # A 1400 x 900 screen at scale 1.5, less the title bar.


@given(st.integers(400, 2500), st.integers(200, 1400), st.integers(1, 40), st.integers(90, 330))
def test_featured_tiles_fit_and_every_tile_is_reachable(width, height, tile_count, tile_side):
    featured_count = min(5, tile_count)
    layout = FeaturedLayout(width, height, tile_count, featured_count, tile_side, 22)
    rects = [layout.get_tile_rect(index) for index in range(tile_count)]
    assert all(QRect(0, 0, width, height).contains(rect) for rect in rects[:featured_count])
    assert all(QRect(0, 0, width, layout.height).contains(rect) for rect in rects)
    assert not any(first.intersects(second) for first, second in itertools.combinations(rects, 2))
    for index, rect in enumerate(rects):
        assert layout.find_tiles(QRect(rect.center(), rect.center())) == [index]
        above, below = (rects[layout.find_vertical_neighbour(index, step)] for step in (-1, 1))
        assert above.bottom() < rect.top() or above == rect
        assert (above == rect) == (rect.top() == 0)
        assert below.top() > rect.bottom() or below == rect
        assert (below == rect) == (rect.bottom() + 1 == layout.height)


def resize_window(user, width, height):
    user.window.resize(width, height)
    user.wait_until(lambda: user.window.size().toTuple() == (width, height))
    user.qtbot.wait(50)


def test_only_applicable_filters_are_shown(launch, photo_directory):
    def get_chip_names():
        chips = rank.filter_bar.findChildren(QPushButton)
        return {chip.accessibleName() for chip in chips if chip.isVisible()}

    for number in (0, 20, 41):
        load_sample(number).save(photo_directory / f"{number}.jpg")
    user = launch()
    rank = open_rank_page(user, photo_directory)
    for widget in (rank.filter_bar, rank.filter_bar.toggle_button, rank.people_panel):
        assert not widget.isVisible()
    user.press_keys("slash")
    assert rank.filter_bar.search_box.hasFocus()
    assert not get_chip_names()
    user.press_keys("Escape")
    assert not rank.filter_bar.isVisible()
    press_decision_keys(user, rank, "p")
    user.press_keys("ctrl+l")
    assert (get_chip_names(), len(rank.grid.faces)) == ({"All", "Picks", "Unflagged"}, 1)
    user.click_on(rank.filter_bar.toggle_button)
    assert (rank.filter_bar.isVisible(), len(rank.grid.faces)) == (False, 3)


def test_fullest_page_is_accessible_and_is_not_clipped_at_any_height(user, photo_directory):
    (photo_directory / "copies").mkdir()
    for name, numbers in (("a", (0, 41)), ("b", (20, 41)), ("copies/c", (5, 41))):
        compose_side_by_side(*map(load_sample, numbers)).save(photo_directory / f"{name}.jpg")
    rank = open_rank_page(user, photo_directory)
    card, footer = rank.details, rank.footer
    press_decision_keys(user, rank, "p")
    rank.filter_bar.update_filters(flag_state=FlagState.UNFLAGGED, score_range=(1, 9.9))
    user.wait_until_idle()
    user.wait_until(lambda: card.explanation_panel.similar_panel.grid.faces)
    assert card.best_take_button.isVisible()
    assert card.score_legend.moment_label.text().startswith("Moment")
    assert not find_unnamed_elements(rank)
    assert all(measure_focus_visibility(user.window).values())
    assert not rank.listing.filters.person_record_ids

    visible_parts = set()
    for height in range(1100, SMALL_WINDOW_SIZE[1] - 1, -60):
        resize_window(user, SMALL_WINDOW_SIZE[0], height)
        parts = card.preview.isVisible(), card.explanation_panel.similar_panel.isVisible()
        assert not (any(parts) and card.scroll_area.verticalScrollBar().maximum())
        visible_parts.add(parts)
    assert visible_parts == {(True, True), (True, False), (False, False)}

    skipped = [SkippedFile("a", reason) for reason in (SkipReason.CLIP, "damaged")] * 1234
    rank.results.latest_update = replace(rank.results.latest_update, skipped=skipped)
    footer.show_results(rank.results, rank.listing)
    footer.exclusions_button.set_exclusions([None] * 1234)
    for button in footer.buttons:
        button.show()
    resize_window(user, SMALL_WINDOW_SIZE[0] - 1, SMALL_WINDOW_SIZE[1])
    assert footer.videos_button.accessibleName() == "Stills from 1,234 videos"
    assert footer.summary_label.width() >= 200
    for button in filter(QPushButton.isVisible, rank.findChildren(QPushButton)):
        assert button.width() >= button.minimumSizeHint().width(), button.accessibleName()
