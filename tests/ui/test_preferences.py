"""Stating preferences in Sort's first step, in Insights and from Rank's card."""

import csv
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QApplication

from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.catalogue import EMBEDDING_TRAITS, GROUP_NAMES, TRAITS
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.ui.pages.sort.preference_step import SAMPLE_NUMBERS
from beautydesk.ui.widgets.preferences import IgnoreGroupsSwitch, TraitMenuButton
from beautydesk.util import resources
from tests.helpers import ROOT, SAMPLES, create_sorted_profile
from tests.ui.test_rank_page import open_rank_page, press_decision_keys

MORE, LESS, IGNORE = StatedPreference
# Model-labelled.
WOMEN_SAMPLE_NUMBERS = {1, 3, 6, 7, 8, 9, 10, 11, 15, 16, 19, 24, 25, 26, 27, 28, 31, 32, 36, 38}


def get_sample_number(face):
    return SAMPLES.index(Path(face.path)) + 1


def count_smiles(faces):
    with (ROOT / "tools/sample_recipes.csv").open(newline="") as file:
        expressions = [row["expression"] for row in csv.DictReader(file)]
    return sum(expressions[get_sample_number(face) - 1] == "smiling" for face in faces)


def choose_menu_entry(user, button, prefix):
    """Trigger the entry of `button`'s menu that starts with `prefix`, and wait for the training."""
    button.menu().aboutToShow.emit()
    (action,) = (action for action in button.menu().actions() if action.text().startswith(prefix))
    action.trigger()
    user.wait_until_idle()


def test_first_step_samples_differ_in_their_trait(workspace, faces):
    faces = sorted(faces, key=get_sample_number)
    values = load_trait_model().predict_embedding_traits(load_features(workspace, faces, SIGLIP))
    columns = dict(zip((trait.name for trait in EMBEDDING_TRAITS), values.T, strict=True))
    differences = {
        name: np.diff(columns[name][np.subtract(numbers, 1)]).item() / columns[name].std()
        for name, numbers in SAMPLE_NUMBERS.items()
    }
    assert min(differences.values()) > 1, differences


def test_first_step_stores_statements_and_appears_once(launch):
    user = launch(resources.SAMPLES_DIRECTORY)
    user.wait_until_idle()
    sort, state = user.window.get_page("sort"), user.state
    step = sort.preference_step
    serious, smiling = (step.sample_buttons["smile", preference] for preference in (LESS, MORE))
    user.click_on(serious)
    user.click_on(smiling)
    assert state.decisions.trait_preferences == {"smile": MORE}
    assert (serious.isChecked(), smiling.isChecked()) == (False, True)
    user.press_keys("ctrl+z", "5")
    assert (serious.isChecked(), smiling.isChecked()) == (True, False)
    assert not state.decisions.placements
    user.click_on(serious)
    assert not state.decisions.trait_preferences

    user.press_keys("Return", "7")
    assert len(state.decisions.get_keys_in_bin(7)) == 1
    user.press_keys("ctrl+z")
    user.window.close()
    assert launch().window.get_page("sort").face_view.isVisible()


def test_statement_reorders_a_frozen_ranking_and_is_explained(launch):
    user = launch()
    rank = open_rank_page(user, resources.SAMPLES_DIRECTORY)
    rank.heading.change_view(stacked=False)
    starter_order, panel = list(rank.grid.faces), rank.details.explanation_panel
    press_decision_keys(user, rank, "p")  # Freezes the order.

    user.click_on(panel.preferences_button)
    dialog = QApplication.activeModalWidget()
    buttons = dialog.findChildren(TraitMenuButton)
    assert sorted(button.trait.name for button in buttons) == sorted(trait.name for trait in TRAITS)
    (smile_button,) = (button for button in buttons if button.trait.name == "smile")
    choose_menu_entry(user, smile_button, "More")
    assert smile_button.text() == "Smile: more"
    assert count_smiles(rank.grid.faces[:12]) >= 11
    assert rank.footer.summary_label.text().endswith("by what you said, and the starter taste")
    user.press_keys("ctrl+z")
    user.wait_until_idle()
    assert rank.grid.faces == starter_order
    user.press_keys("ctrl+shift+z")
    dialog.close()

    user.wait_until(lambda: panel.reason_buttons and panel.reason_buttons[0].reason.sign == 1)
    assert panel.reason_buttons[0].text() == "A smile"
    choose_menu_entry(user, panel.reason_buttons[0], "Less")
    assert count_smiles(rank.grid.faces[:12]) <= 1
    assert rank.grid.cursor_row == 0

    insights = user.open_page("insights")
    user.wait_until_idle()
    assert insights.explanation.summary_label.text() == "You favour a serious look."
    assert insights.explanation.cards[0].preference_button.text() == "Less"
    choose_menu_entry(user, insights.explanation.cards[0].preference_button, "Auto")
    assert not user.state.decisions.trait_preferences
    assert insights.preferences_button.isVisible()


def test_group_switch_is_suggested_and_undoable(launch, workspace, faces):
    faces = sorted(faces, key=get_sample_number)[:40]
    bins = [9 if get_sample_number(face) in WOMEN_SAMPLE_NUMBERS else 2 for face in faces]
    create_sorted_profile(workspace, faces, bins)
    user = launch()
    switch = user.open_page("insights").findChild(IgnoreGroupsSwitch)
    user.wait_until(lambda: user.state.trainer.summary and switch.isVisible())
    assert switch.hint_label.isVisible()
    assert "Insights has a switch" in user.state.trainer.summary
    user.click_on(switch.toggle)
    assert user.state.decisions.trait_preferences == dict.fromkeys(GROUP_NAMES, IGNORE)
    assert not switch.hint_label.isVisible()
    user.press_keys("ctrl+z")
    assert not user.state.decisions.trait_preferences
    assert not switch.toggle.isChecked()
