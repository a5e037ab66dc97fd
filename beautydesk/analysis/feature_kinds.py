"""The kinds of feature that a profile can learn from, and what each provides."""

from collections.abc import Callable
from dataclasses import dataclass

from beautydesk.analysis import extraction
from beautydesk.analysis.lazy_features import LazyFeatures
from beautydesk.library.records import Profile
from beautydesk.models.files import get_download_size
from beautydesk.taste import personal
from beautydesk.taste.preferences import Preferences
from beautydesk.taste.taste import Taste


@dataclass(frozen=True)
class FeatureKind:
    """A feature extractor and the method that fits a taste to its output."""

    extractor: extraction.FeatureExtractor
    fit_taste: Callable[[LazyFeatures, Preferences], Taste]
    load_starter: Callable[[], Taste] | None
    """Loads the taste that is used before any face is sorted."""
    uses_vision_model: bool
    """Required by natural morphs and by every head that reads the SigLIP embedding."""

    @property
    def name(self) -> str:
        """The name that profiles store and that the `use` command accepts."""
        return self.extractor.name

    @property
    def needs_download(self) -> bool:
        return self.uses_vision_model and get_download_size() > 0


def _fit_from_starter(features: LazyFeatures, preferences: Preferences) -> Taste:
    return personal.fit_taste(features.load_all(), preferences)


def _fit_paper_2013(features: LazyFeatures, preferences: Preferences) -> Taste:
    from beautydesk.taste import paper_2013

    return paper_2013.fit_taste(features, preferences)


VISION = FeatureKind(
    extraction.SIGLIP, _fit_from_starter, personal.load_starter, uses_vision_model=True
)
CLASSIC = FeatureKind(extraction.CLASSIC, _fit_paper_2013, None, uses_vision_model=False)
FEATURE_KINDS = {kind.name: kind for kind in (VISION, CLASSIC)}


def get_feature_kind(profile: Profile) -> FeatureKind:
    return FEATURE_KINDS[profile.features]
