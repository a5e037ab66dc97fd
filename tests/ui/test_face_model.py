from beautydesk.faces.face import create_placeholder_face
from beautydesk.photos.identity import Identity
from beautydesk.ui.widgets.face_model import FaceModel


def test_row_count_follows_faces_without_reset(qtbot):
    model, face = FaceModel(None), create_placeholder_face(Identity("digest", 1), "a.jpg")
    with qtbot.assertNotEmitted(model.modelReset):
        for count in (3, 1700, 2200, 1, 0):
            model.set_faces([face] * count)
            assert model.rowCount() == count
