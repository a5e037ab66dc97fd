import json

import pytest

from beautydesk.actions.prefer import store_preferences
from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.session import Session
from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.statements import parse_statement
from beautydesk.util.errors import UserError
from tests.helpers import run_command


def test_prefer_stores_lists_and_clears_statements(workspace):
    assert run_command("prefer", "smile=less", "sex=ignore", "glasses=more").stdout.split() == [
        "glasses=more",
        "sex=ignore",
        "smile=less",
    ]
    invalid = run_command("prefer", "smile=more", "sex=more", expected_status=1)
    assert "sex=ignore|auto" in invalid.stderr
    assert run_command("prefer", "glasses=auto").stdout.split() == ["sex=ignore", "smile=less"]
    (trait,) = json.loads(run_command("explain", "--format", "json").stdout)["traits"]
    assert trait["name"] == "smile"
    assert trait["effect"] < -0.5
    session = Session(workspace, load_snapshot(workspace).profile)
    session.undo_change()
    assert session.snapshot.decisions.trait_preferences["glasses"] is StatedPreference.MORE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles=more", "names no trait. The traits are: smile,"),
        ("=more", "names no trait"),
        ("smile", "smile=more|less|ignore|auto"),
        ("smile=most", "smile=more|less|ignore|auto"),
        ("skin-tone=less", "skin-tone=ignore|auto"),
    ],
)
def test_invalid_statement_names_valid_values(text, message):
    with pytest.raises(UserError) as error:
        parse_statement(text)
    assert message in str(error.value)


def test_listing_creates_no_profile_and_classic_profile_is_rejected(empty_workspace):
    library = empty_workspace.library
    assert store_preferences(empty_workspace, load_snapshot(empty_workspace), {"smile": None}) == {}
    assert library.list_profiles() == []
    classic = library.load_snapshot(library.set_features(library.create_profile("A"), "classic"))
    with pytest.raises(UserError, match="need the vision model"):
        store_preferences(empty_workspace, classic, {"smile": StatedPreference.MORE})
