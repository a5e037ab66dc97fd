"""The window's pages, with their sidebar entries and shortcuts."""

import importlib
from collections.abc import Callable
from typing import NamedTuple

from beautydesk.ui.pages.page import Page
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId


class PageEntry(NamedTuple):
    title: str
    shortcut: str
    class_path: str
    """Relative to `beautydesk.ui.pages`. Imported on first use, to keep start-up fast."""
    icon: str = ""
    parent: PageId | None = None
    """The page whose sidebar tab this page shares, or None if it has its own."""


_BINS_PAGE = "sort.bins_page.BinsPage"
PAGES = {
    PageId.WELCOME: PageEntry("Start", "Ctrl+0", "welcome.page.WelcomePage", "home-outline"),
    PageId.SORT: PageEntry("Sort", "Ctrl+1", _BINS_PAGE, "view-column-outline"),
    PageId.PAIRS: PageEntry("Pairs", "Ctrl+2", "sort.pairs_page.PairsPage", parent=PageId.SORT),
    PageId.BOARD: PageEntry("Whole board", "Ctrl+3", _BINS_PAGE, parent=PageId.SORT),
    PageId.RANK: PageEntry("Rank", "Ctrl+4", "rank.page.RankPage", "podium"),
    PageId.MORPH: PageEntry("Morph", "Ctrl+5", "morph.page.MorphPage", "auto-fix"),
    PageId.INSIGHTS: PageEntry("Insights", "Ctrl+6", "insights.page.InsightsPage", "chart-line"),
}


def load_page_class(page: PageId) -> Callable[[AppState], Page]:
    """Import and return the widget class of `page`."""
    module_name, _, class_name = PAGES[page].class_path.rpartition(".")
    return getattr(importlib.import_module(f"beautydesk.ui.pages.{module_name}"), class_name)


def get_tab_page(page: PageId) -> PageId:
    """Return the page whose sidebar tab is checked while `page` is displayed."""
    return PAGES[page].parent or page
