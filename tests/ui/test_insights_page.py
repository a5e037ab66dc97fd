import numpy as np

from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.taste.traits.catalogue import SMILE_INDEX
from beautydesk.taste.traits.measurement import load_trait_model
from beautydesk.ui.pages.insights.page import Section
from tests.helpers import create_sorted_profile


def test_insights_page_shows_traits_experiments_and_checks(launch, workspace, faces):
    smiles = load_trait_model().predict_embedding_traits(
        load_features(workspace, faces[:40], SIGLIP)
    )[:, SMILE_INDEX]
    bins = 1 + np.argsort(np.argsort(smiles)) // 4
    create_sorted_profile(workspace, faces[:40], 11 - bins, "<b>Opposite")
    create_sorted_profile(workspace, faces[:40], bins).mark_opened()
    user = launch()
    page = user.open_page("insights")
    user.wait_until_idle()
    summary = page.explanation
    assert summary.summary_label.text().startswith("You favour a smile")
    card_bins = [
        user.state.decisions.get_bin(face.key) for face in summary.cards[0].trait_row.grid.faces
    ]
    assert card_bins == sorted(card_bins)
    assert len(set(card_bins)) > 3
    lowest, highest = (view.image for view in summary.averages.views)
    assert lowest != highest
    assert "“<b>Opposite” favours a serious look" in summary.profile_comparison.summary_label.text()
    assert "on 0% of pairs" in summary.profile_comparison.agreement_label.text()
    assert "Gamma: -1.00" in summary.profile_comparison.agreement_label.toolTip()

    user.click_on(page.tabs[Section.EXPERIMENTS])
    user.wait_until_idle()
    page.experiments.lesions.run_button.click()
    user.wait_until_idle()
    assert len(page.experiments.lesions.results) == 14
    user.click_on(page.tabs[Section.CHECKS])
    assert page.checks.outliers_hint.text().startswith("None")
    face = faces[int(smiles.argmax())]
    user.state.assign_bin([face], 1)
    user.wait_until(lambda: page.checks.outliers.faces[:1] == [face])
    page.checks.outliers.select_rows([0])
    user.press_keys("5")
    assert user.state.decisions.get_bin(face.key) == 5
    decisions = user.state.decisions
    user.wait_until_idle()
    user.click_on(page.tabs[Section.EXPERIMENTS])
    page.experiments.consistency.start_button.click()
    user.press_keys(*"1234567890" * 2)
    assert "% of pairs" in page.experiments.consistency.result_label.text()
    assert user.state.decisions == decisions
