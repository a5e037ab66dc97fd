import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beautydesk.taste.traits import sentences
from beautydesk.taste.traits.catalogue import TRAITS
from beautydesk.taste.traits.sentences import TraitPreference
from beautydesk.taste.traits.significance import Correlations, find_varying_traits

TRAITS_BY_NAME = {trait.name: trait for trait in TRAITS}


def create_synthetic_traits(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 0.6, (count, 25)), rng.normal(0, 0.6, count)


def select_traits(trait_values, ratings):
    return Correlations(trait_values, ratings).select_stepwise(
        find_varying_traits(trait_values), []
    )


def create_preferences(**effects):
    return [
        TraitPreference(TRAITS_BY_NAME[name.replace("_", "-")], effect)
        for name, effect in effects.items()
    ]


def test_significant_traits_are_selected_strongest_first():
    trait_values, noise = create_synthetic_traits(120)
    ratings = trait_values[:, 3] - 2 * trait_values[:, 7] + noise
    assert select_traits(trait_values, ratings) == [7, 3]


def test_random_ratings_have_low_false_positive_rate():
    selections = [select_traits(*create_synthetic_traits(40, seed)) for seed in range(200)]
    assert np.mean(list(map(bool, selections))) < 0.09


def test_correlated_trait_without_effect_is_not_selected():
    trait_values, noise = create_synthetic_traits(300)
    trait_values[:, 1] = trait_values[:, 0] + trait_values[:, 1] / 2
    ratings = trait_values[:, 0] + noise
    assert select_traits(trait_values, ratings) == [0]
    assert Correlations(trait_values, ratings).find_confounder(0, [0], [1, 2]) is None


def test_collinear_traits_give_one_selection_with_confounder():
    trait_values, noise = create_synthetic_traits(40)
    trait_values[:, 1] = trait_values[:, 0] + trait_values[:, 1] / 20
    ratings = 2 * trait_values[:, 0] + noise
    (column,) = select_traits(trait_values, ratings)
    others = [other for other in range(25) if other != column]
    confounder = Correlations(trait_values, ratings).find_confounder(column, [column], others)
    assert {column, confounder} == {0, 1}


def test_low_variance_trait_is_not_selected():
    trait_values, noise = create_synthetic_traits(400)
    trait_values[:, :2] /= 20
    assert not select_traits(trait_values, 20 * trait_values[:, 0] + noise)


@pytest.mark.parametrize(("count", "expected"), [(30, False), (400, True)])
def test_only_long_list_shows_negligible_trait(count, expected):
    assert Correlations(*create_synthetic_traits(count)).is_negligible(5, []) == expected


@given(st.lists(st.integers(1, 10), min_size=1, max_size=50), st.integers(0, 99))
def test_reversed_ratings_select_same_traits(bins, seed):
    ratings = np.array(bins, float)
    trait_values, _ = create_synthetic_traits(len(bins), seed)
    trait_values[:, 4] += ratings / 2
    assert select_traits(trait_values, 11 - ratings) == select_traits(trait_values, ratings)


def test_summary_lists_preferences_or_explains_absence():
    preferences = create_preferences(facial_hair=0.6, glasses=-0.5, heavy_brows=0.4, wide_jaw=-0.3)
    assert sentences.format_summary(
        preferences, [TRAITS_BY_NAME["fringe"], TRAITS_BY_NAME["smile"]], 90, 90
    ) == (
        "You favour facial hair, heavy brows and a narrow jaw, and mark down glasses."
        " Smiles make no difference."
    )
    assert "too little to tell from 20 faces" in sentences.format_summary([], [], 20, 20)
    assert "No trait stands out in 500 faces" in sentences.format_summary([], [], 500, 400)
    assert "from photos of one person" in sentences.format_summary([], [], 500, 1)


def test_contrast_lists_shared_opposed_and_unique_preferences():
    preferences = create_preferences(smile=0.5, facial_hair=0.4, long_hair=-0.3)
    other_preferences = create_preferences(smile=0.4, facial_hair=-0.6, glasses=0.3)
    assert sentences.format_contrast(preferences, other_preferences, "Sam") == (
        "You both favour a smile. You favour facial hair, but “Sam” marks down facial hair."
        " You also favour short hair. “Sam” also favours glasses."
    )


def test_no_trait_names_race_sex_or_age():
    forbidden = r"\b((wo)?m[ae]n|(fe)?male|masculine|feminine|young|youthful|old|age|race|skin)\b"
    assert not re.search(forbidden, " ".join(word or "" for trait in TRAITS for word in trait))
