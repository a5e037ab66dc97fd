"""Format trait preferences as sentences."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from beautydesk.taste.traits.catalogue import GROUP_NAMES, TRAITS, Trait
from beautydesk.util.formatting import format_count

_MAX_SUMMARY_TRAITS = 5
_MIN_FACES = 60
_STRONG_EFFECT, _CLEAR_EFFECT = 0.55, 0.3


class TraitPreference(NamedTuple):
    """A preference for or against a trait that the user stated or their decisions support."""

    trait: Trait
    effect: float
    """Positive if the trait is preferred. The score's standardised slope on the trait."""
    confounder: Trait | None = None
    """A correlated trait that may be the real cause."""
    is_stated: bool = False

    @property
    def favoured_text(self) -> str | None:
        """The preferred phrase, or None if the user only prefers the trait's absence."""
        return self.trait.high_text if self.effect > 0 else self.trait.low_text

    @property
    def heading(self) -> str:
        return f"You {_format_preferences([self])}"

    @property
    def strength(self) -> str:
        if abs(self.effect) >= _STRONG_EFFECT:
            return "strongly"
        return "clearly" if abs(self.effect) >= _CLEAR_EFFECT else "a little"

    @property
    def caveat(self) -> str:
        if self.confounder is None:
            return ""
        return (
            f"Among your faces this is hard to tell from a feeling about {self.confounder.topic}."
        )


def format_summary(
    preferences: Sequence[TraitPreference],
    negligible: Sequence[Trait],
    face_count: int,
    person_count: int,
) -> str:
    """Return a summary of `preferences`, or explain why the binned faces show none."""
    if preferences:
        no_effect_texts = [trait.no_effect_text for trait in negligible if trait.no_effect_text]
        return " ".join(
            [f"You {_format_preferences(preferences[:_MAX_SUMMARY_TRAITS])}.", *no_effect_texts[:1]]
        )
    if not face_count:
        return "There is too little to tell: no faces are sorted yet."
    if 2 * person_count < min(face_count, _MIN_FACES):  # Only two photos of each person count.
        people = "one person" if person_count == 1 else f"{person_count} people"
        return (
            f"There is too little to tell from photos of {people}: no trait stands out yet."
            " Sort faces of more people."
        )
    if face_count < _MIN_FACES:
        return (
            f"There is too little to tell from {format_count(face_count, 'face')}:"
            " no trait stands out yet."
        )
    return (
        f"No trait stands out in {format_count(face_count, 'face')}."
        " Your taste may rest on something that BeautyDesk has no words for."
    )


def format_ignored(names: Collection[str]) -> str:
    """Return a sentence that lists the ignored traits and groups `names`, or "" if it is empty."""
    topics = [trait.topic for trait in TRAITS if trait.name in names]
    topics += [name.replace("-", " ") for name in GROUP_NAMES if name in names]
    return f"You have chosen to ignore {_join_phrases(topics)}." if topics else ""


def format_contrast(
    preferences: Sequence[TraitPreference],
    other_preferences: Sequence[TraitPreference],
    other_name: str,
) -> str:
    """Describe the shared, opposed and unique preferences of the user and `other_name`."""
    effects = {preference.trait: preference.effect for preference in preferences}
    other_effects = {preference.trait: preference.effect for preference in other_preferences}
    shared = [item for item in preferences if item.effect * other_effects.get(item.trait, 0) > 0]
    opposed = [item for item in preferences if item.effect * other_effects.get(item.trait, 0) < 0]
    sentences = []
    if shared:
        sentences.append(f"You both {_format_preferences(shared)}.")
    if opposed:
        opposite = [TraitPreference(item.trait, -item.effect) for item in opposed]
        sentences.append(
            f"You {_format_preferences(opposed)},"
            f" but “{other_name}” {_format_preferences(opposite, 's')}."
        )
    if only_user := [item for item in preferences if item.trait not in other_effects]:
        sentences.append(f"You {'also ' if sentences else ''}{_format_preferences(only_user)}.")
    if only_other := [item for item in other_preferences if item.trait not in effects]:
        also = "also " if shared or opposed else ""
        sentences.append(f"“{other_name}” {also}{_format_preferences(only_other, 's')}.")
    if not other_preferences:
        sentences.append(f"No trait stands out in the decisions of “{other_name}”.")
    return " ".join(sentences)


def _format_preferences(preferences: Sequence[TraitPreference], verb_suffix: str = "") -> str:
    """Return the predicate that follows "You" or, with `verb_suffix` "s", a name."""
    favoured = [item.favoured_text for item in preferences if item.favoured_text]
    disfavoured = [item.trait.high_text for item in preferences if not item.favoured_text]
    clauses = {f"favour{verb_suffix}": favoured, f"mark{verb_suffix} down": disfavoured}
    return ", and ".join(
        f"{verb} {_join_phrases(phrases)}" for verb, phrases in clauses.items() if phrases
    )


def _join_phrases(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last
