"""The Rank page's keyboard and menu commands."""
