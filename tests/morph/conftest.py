import pytest

from beautydesk.actions.morph import Morph
from beautydesk.actions.objectives import build_taste_objective
from beautydesk.analysis.face_source import FaceSource, find_faces_to_morph
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.taste import personal
from beautydesk.workspace import Workspace
from tests.helpers import SAMPLES, UNSAVED_PROFILE

NEUTRAL, SMILING = 2, 0


def make_settings(amount=0, **sliders):
    return MorphSettings(
        amount, {Part(name.replace("_", "-")): value for name, value in sliders.items()}
    )


def load_face_source(workspace, photo):
    return FaceSource.from_face(
        workspace, find_faces_to_morph(workspace, UNSAVED_PROFILE, photo, False)[0]
    )


def run_morph(source, objective, *mode, signs=(-1, 1)):
    morph = Morph(source, objective, *mode)
    list(morph.run_descent(signs))
    return morph


@pytest.fixture(scope="session")
def objective(models):
    return build_taste_objective(personal.load_starter(), models)


@pytest.fixture(scope="session")
def morph_inputs(models, objective, tmp_path_factory):
    """A neutral and a smiling sample, each with the objective's analysis of it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BEAUTYDESK_HOME", str(tmp_path_factory.mktemp("examined")))
        workspace = Workspace(models)
        sources = {
            index: load_face_source(workspace, SAMPLES[index]) for index in (NEUTRAL, SMILING)
        }
    return {index: (source, objective.analyse_face(source)) for index, source in sources.items()}
