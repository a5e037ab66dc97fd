"""The user's layout settings for a ranking."""

from dataclasses import dataclass

from beautydesk.ranking.arrangement import SortOrder

MIN_TILE_SIZE = 90
MAX_TILE_SIZE = 330


@dataclass(frozen=True)
class ViewSettings:
    order: SortOrder = SortOrder.SCORE
    tile_size: int = 150
    stacked: bool = True
    whole_photos: bool = False
    show_names: bool = False
    all_faces: bool = False

    @property
    def shows_stacks(self) -> bool:
        """Stacks group photos, so with `all_faces` they would hide all but one face of a group."""
        return self.stacked and not self.all_faces

    @property
    def shows_file_names(self) -> bool:
        return self.show_names or self.order is SortOrder.NAME

    @property
    def shows_dates(self) -> bool:
        return self.order is SortOrder.DATE
