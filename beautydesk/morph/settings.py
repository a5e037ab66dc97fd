"""The user's morph settings, and the edit that results from them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from beautydesk.morph import masks
from beautydesk.morph.fields import SHIFT
from beautydesk.morph.light import LightCorrection
from beautydesk.morph.parts import Part
from beautydesk.morph.patches import Patch
from beautydesk.util.arrays import Array

MAX_STRENGTH = 1.5


class MorphSettings(NamedTuple):
    """The controls of a morph. The defaults leave the face unchanged."""

    amount: float = 0
    """The main slider: from -1, beastified, to 1, beautified."""
    offsets: Mapping[Part, float] = MappingProxyType({})
    """Each named slider's offset from the position that the taste gives it at `amount`."""
    healed_spots: tuple[Patch, ...] = ()
    """Spots that are healed regardless of the sliders."""
    preserved_spots: tuple[Patch, ...] = ()
    """Spots that are preserved regardless of the sliders."""
    luminance: float = 1
    """This and `chrominance` scale a per-pixel morph, from 0 to `MAX_STRENGTH`."""
    chrominance: float = 1

    def replace_amount(self, amount: float) -> MorphSettings:
        return self._replace(amount=amount)

    def clear_spots(self) -> MorphSettings:
        """Return the settings without the spot lists, which are specific to one face."""
        return self._replace(healed_spots=(), preserved_spots=())

    @property
    def is_original(self) -> bool:
        return not (self.amount or self.healed_spots or any(self.offsets.values()))

    @property
    def has_manual_adjustments(self) -> bool:
        """Whether any setting other than `amount` differs from its default."""
        return self.replace_amount(0) != MorphSettings()


class Edit(NamedTuple):
    """An edit to a face. It is in crop coordinates, so it renders at any resolution."""

    fields: Array
    spots: tuple[Patch, ...] = ()
    light: LightCorrection | None = None

    @property
    def is_identity(self) -> bool:
        return not (self.spots or self.light or self.fields.any())

    def warp_point(self, point: Array) -> Array:
        """Return the position of `point` of the original crop after the warp."""
        return point - masks.sample_field(self.fields[..., SHIFT].copy(), point[None])[0]
