import shutil
import threading
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMenu, QStyle, QStyleOptionSlider, QWidget

from beautydesk.actions.averages import BinGroup
from beautydesk.actions.morph_styles import MorphStyle, StyleKind
from beautydesk.culling import exclusion_rules
from beautydesk.faces import align
from beautydesk.morph.curve import ScoreCurve
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.ui.pages.morph import preloader
from beautydesk.ui.pages.morph.animation_dialog import AnimationDialog
from beautydesk.ui.pages.morph.preloader import ModelPreloader
from beautydesk.ui.widgets import choosers, dialogs
from tests.helpers import SAMPLES, create_sorted_profile, load_sample, read_pixels, scan_paths
from tests.ui.driver import get_cell_point


def write_group_photo(photos):
    group = Image.new("RGB", (1200, 640), "white")
    group.paste(load_sample(0), (0, 0))
    group.paste(load_sample(1).resize((500, 500)), (680, 100))
    group.save(photos / "group.png")
    return photos / "group.png"


def trigger_menu_entry(button, text):
    menu = button.menu()
    menu.aboutToShow.emit()
    actions = (action for each in (menu, *menu.findChildren(QMenu)) for action in each.actions())
    next(action for action in actions if action.text().partition("\t")[0] == text).trigger()


def test_dropped_group_photo_lists_each_face(user, photo_directory):
    write_group_photo(photo_directory)
    (mime_data := QMimeData()).setUrls([QUrl.fromLocalFile(photo_directory / "group.png")])
    drop_actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    drop = QDropEvent(
        QPointF(),
        drop_actions,
        mime_data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier.ShiftModifier,
    )
    user.window.dropEvent(drop)
    assert drop.dropAction() == Qt.DropAction.CopyAction
    morph = user.window.get_page("morph")
    user.wait_until_idle()
    first = morph.controller.current
    assert first.source.face.path == str(photo_directory / "group.png")
    user.click_on(get_cell_point(morph.face_chooser.grid, 1))
    assert morph.controller.current.source.face.number == 2
    user.click_on(get_cell_point(morph.face_chooser.grid, 0))
    assert morph.controller.current is first
    assert not morph.controller.runner.is_busy

    assert morph.header.name_label.text() == "group.png"
    path, score_field = morph.controller.morph.path, morph.viewer.score_field
    assert morph.viewer.filmstrip.scale.ticks == {a: path.interpolate_score(a) for a in (-1, 0, 1)}
    reachable_text = f"{path.interpolate_score(-0.5):.1f}"
    for typed, expected in ((reachable_text, reachable_text), ("10", f"{max(path.scores):.1f}")):
        user.click_on(score_field)
        user.press_keys(*("period" if key == "." else key for key in typed), "Return")
        assert score_field.text() == expected
        assert morph.viewer.slider.hasFocus()
    morph.averages.buttons[BinGroup.ALL].click()  # Scrolled out of sight on this screen.
    trigger_menu_entry(morph.header.more_button, "What the model sees")
    user.wait_until_idle()
    assert morph.controller.current.source.group == BinGroup.ALL
    user.wait_until(lambda: morph.viewer.split_view.after != morph.viewer.split_view.before)


def open_in_morph(user, photo):
    morph = user.open_page("morph")
    morph.face_chooser.open_photo(photo)
    user.wait_until(lambda: morph.header.name_label.text() == photo.name)
    user.wait_until_idle()
    return morph


def test_edits_are_per_face_and_all_saved_in_photo(user, photo_directory, monkeypatch):
    def save_and_diff_halves():
        user.press_keys("ctrl+s")
        user.wait_until_idle()
        changed = read_pixels(photo_directory / "out.png") != read_pixels(
            photo_directory / "group.png"
        )
        return changed[:, :640].any(), changed[:, 640:].any()

    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: photo_directory / "out.png")
    morph = open_in_morph(user, write_group_photo(photo_directory))
    morph.set_amount(1)
    user.click_on(get_cell_point(morph.face_chooser.grid, 1))
    user.wait_until_idle()
    assert morph.settings == MorphSettings()
    assert save_and_diff_halves() == (True, False)
    morph.adjust_panel.named_sliders.sliders[Part.SMILE].setValue(80)
    assert save_and_diff_halves() == (True, True)
    user.press_keys("ctrl+c")
    user.wait_until_idle()
    copied = QGuiApplication.clipboard().image()
    assert copied.pixelColor(320, 450).getRgb()[:3] == tuple(
        read_pixels(photo_directory / "out.png")[450, 320]
    )

    user.press_keys("minus")
    split_view = morph.viewer.split_view
    user.wait_until(lambda: split_view.after.width() > 1.5 * split_view.after.height())
    user.click_on(morph.face_chooser.apply_to_all_button)
    morph.face_chooser.select_face(morph.face_chooser.adults[0].face.key)
    assert morph.settings == MorphSettings(offsets={Part.SMILE: 0.8})
    user.press_keys("ctrl+z")
    assert morph.settings == MorphSettings(1)

    Image.new("RGB", (300, 300), "grey").save(photo_directory / "wall.png")
    errors = []
    monkeypatch.setattr("sys.excepthook", lambda error_type, error, _: errors.append(str(error)))
    morph.face_chooser.open_photo(photo_directory / "wall.png")
    user.wait_until(lambda: errors)
    assert "wall.png" in errors[0]
    assert morph.face_chooser.isVisible()
    assert len(morph.face_chooser.adults) == 2


def test_click_toggles_spot_healing(user):
    morph = open_in_morph(user, SAMPLES[2])
    user.press_keys("h")
    view, canvas = morph.viewer.split_view, morph.controller.current.view_canvas
    cheek = np.array([82, 135])
    relative_position = QPointF(
        *align.transform_points(align.invert_transform(canvas.to_crop), cheek) / len(canvas.pixels)
    )
    position = view.get_image_rect().topLeft() + relative_position * view.get_image_rect().width()
    user.click_on(view.mapToGlobal(position.toPoint()))
    (spot,) = morph.settings.healed_spots
    assert spot.centre == pytest.approx(cheek, abs=3)
    assert len(view.spot_rects) == 1
    user.click_on(morph.header.name_label)  # Prevents a double click.
    user.click_on(view.mapToGlobal(position.toPoint()))
    assert morph.settings.is_original


def test_settings_apply_to_copies_of_other_photos(user, faces, photo_directory, monkeypatch):
    warnings = []
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: photo_directory)
    monkeypatch.setattr(dialogs, "show_warning", lambda _, *texts: warnings.append(texts))
    morph = open_in_morph(user, SAMPLES[2])
    morph.save_copies(faces[:2])
    assert "no morph settings" in warnings.pop()[0]
    existing_path = photo_directory / f"{Path(faces[0].path).stem}-morph.jpg"
    existing_path.write_text("mine")
    morph.adjust_panel.named_sliders.sliders[Part.JAW].setValue(100)
    morph.save_copies([*faces[:2], faces[2]._replace(path=str(photo_directory / "gone.jpg"))])
    user.wait_until_idle()
    assert existing_path.read_text() == "mine"
    copy = read_pixels(existing_path.with_stem(f"{existing_path.stem} (2)"))
    assert np.abs(copy - read_pixels(faces[0].path)).max() > 30
    assert len(list(photo_directory.iterdir())) == 3
    assert "gone.jpg" in warnings.pop()[1]


def test_network_loads_only_after_other_jobs_finish(user, monkeypatch):
    load_calls, scan_finished = [], threading.Event()
    user.wait_until_idle()
    monkeypatch.setattr(preloader, "_POLL_INTERVAL_MS", 1)
    monkeypatch.setattr(
        user.state.workspace.models,
        "load_network",
        lambda _: load_calls.append(scan_finished.is_set()),
    )
    user.state.write_queue.add_job(lambda _: scan_finished.wait())
    ModelPreloader(user.state)
    QTimer.singleShot(200, scan_finished.set)
    user.wait_until(lambda: load_calls)
    assert load_calls == [True]


def test_morph_reports_too_few_faces_and_resets_on_profile_change(
    launch, workspace, photo_directory
):
    shutil.copy(SAMPLES[0], photo_directory)
    faces = scan_paths(workspace, photo_directory, extract_features=False).faces
    workspace.library.set_features(
        create_sorted_profile(workspace, faces, [5]).snapshot.profile, "classic"
    )
    Path(faces[0].path).write_text("no longer a photo")
    user = launch()
    morph = user.open_page("morph")
    user.wait_until_idle()
    user.wait_until(lambda: "Sort 14 more" in morph.viewer.caption.changes_label.text())
    morph.face_chooser.open_photo(SAMPLES[1])
    user.wait_until_idle()
    user.state.open_profile(workspace.library.create_profile("Another"))
    assert morph.controller.current is None


def test_transparent_image_is_saved_with_alpha_by_default(user, photo_directory, monkeypatch):
    transparent_image = load_sample().convert("RGBA")
    transparent_image.paste((0, 0, 0, 0), (0, 0, 60, 60))
    transparent_image.save(photo_directory / "cut-out.heic")
    monkeypatch.setattr(
        choosers, "choose_save_path", lambda _, title, name, file_filter: photo_directory / name
    )
    morph = user.open_page("morph")
    morph.face_chooser.open_photo(photo_directory / "cut-out.heic")
    user.wait_until(lambda: morph.controller.morph and morph.controller.morph.is_finished)
    user.press_keys("ctrl+s")
    user.wait_until_idle()
    assert read_pixels(photo_directory / "cut-out-morph.png")[[20, 300], 20, 3].tolist() == [0, 255]


def get_handle_centre(slider):
    slider.initStyleOption(option := QStyleOptionSlider())
    handle = slider.style().subControlRect(
        QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, slider
    )
    return slider.x() + handle.center().x()


def test_each_gesture_renders_immediately_and_is_one_undo_step(user):
    morph = user.open_page("morph")
    user.wait_until_idle()
    viewer, decisions = morph.viewer, user.state.decisions
    for number in range(7):
        centre = viewer.filmstrip.get_frame_rect(number).center().toPoint()
        user.click_on(viewer.filmstrip.mapToGlobal(centre))
        assert get_handle_centre(viewer.slider) == pytest.approx(centre.x(), abs=3)
    user.wait_until(
        lambda: (
            viewer.caption.changes_label.text()
            == morph.controller.morph.describe_changes(MorphSettings(1))
        )
    )

    full_morph = viewer.split_view.after.copy()
    eyes = morph.adjust_panel.named_sliders.sliders[Part.EYES]
    slider_positions = morph.controller.morph.path.get_slider_positions(1)
    displayed_positions = {
        part: morph.adjust_panel.named_sliders.sliders[part].value() / 100
        for part in slider_positions
    }
    assert displayed_positions == pytest.approx(slider_positions, abs=0.006)
    score_texts = []
    eyes.valueChanged.connect(lambda: score_texts.append(viewer.score_field.text()))
    user.drag_between(eyes, eyes.mapToGlobal(QPoint(0, eyes.height() // 2)))
    assert morph.controller.morph.get_slider_values(morph.settings) == slider_positions | {
        Part.EYES: pytest.approx(-1)
    }
    assert viewer.split_view.after != full_morph
    assert set(score_texts) == {""}
    user.wait_until(lambda: not viewer.score_tracker.is_stale)
    assert (
        viewer.score_field.text() == f"{morph.controller.morph.compute_score(morph.settings):.1f}"
    )

    user.press_keys("ctrl+z")
    assert morph.settings == MorphSettings(1)
    user.press_keys("ctrl+z")
    assert viewer.slider.value() == 67
    user.press_keys(*["ctrl+z"] * 8)
    assert viewer.slider.value() == 0
    assert user.state.decisions is decisions
    user.press_keys("ctrl+shift+z")
    assert viewer.slider.value() == -100


def test_excluded_face_cannot_be_opened(launch, faces, monkeypatch):
    monkeypatch.setattr(exclusion_rules, "NOT_A_PERSON_MARGIN", -1)
    user = launch(SAMPLES[0])
    morph = user.window.get_page("morph")
    user.wait_until_idle()
    assert morph.controller.current is None
    morph.face_chooser.open_face(faces[0])
    user.wait_until_idle()
    assert morph.controller.current is None
    assert not morph.face_chooser.grid.faces

    user.state.apply_change(user.state.decisions.mark_adult(faces[0].key), faces[:1])
    assert morph.controller.current.source.face.key == faces[0].key
    user.state.undo_change()
    assert morph.controller.current is None


def test_style_is_undoable_and_applies_to_all_adults_and_copies(
    launch, workspace, faces, photo_directory, monkeypatch
):
    for name, bins in {"A & B": (9, 1), "C": (2, 1), "Default": (1, 9)}.items():
        create_sorted_profile(workspace, faces[:2], bins, name).mark_opened()
    user = launch(write_group_photo(photo_directory))
    morph = user.window.get_page("morph")
    picker, editor = morph.viewer.style_picker, morph.editor
    user.wait_until(lambda: not any(tile.is_pending for tile in picker.tiles.values()))
    titles = [tile.accessibleName() for tile in picker.tiles.values()]
    assert titles == ["My taste", "Starter taste", "Skin and light", "C"]
    original_score = morph.viewer.score_field.text()

    morph.adjust_panel.named_sliders.sliders[Part.JAW].setValue(50)
    user.click_on(picker.tiles[StyleKind.RETOUCH])
    retouched = editor.edit
    assert retouched == (MorphStyle(StyleKind.RETOUCH), MorphSettings(1))
    assert morph.viewer.score_note.text() == f"was {original_score}"
    trigger_menu_entry(picker.profile_button, "A && B")
    assert picker.tiles[StyleKind.OTHER_PROFILE].accessibleName() == "A & B"
    assert morph.controller.style.profile.name == "A & B"
    trigger_menu_entry(morph.header.more_button, "Per pixel")
    assert morph.controller.current.mode == MorphMode.PIXELS
    assert morph.adjust_panel.per_pixel.isVisible()
    user.press_keys("ctrl+z", "ctrl+z")
    assert editor.edit == retouched
    assert [kind for kind, tile in picker.tiles.items() if tile.isChecked()] == [StyleKind.RETOUCH]

    user.click_on(morph.face_chooser.apply_to_all_button)
    user.click_on(get_cell_point(morph.face_chooser.grid, 1))
    user.wait_until(lambda: morph.controller.finished_morph)
    assert morph.controller.current.source.face.number == 2
    assert editor.edit == retouched
    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: photo_directory / "out.png")
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: photo_directory)
    user.press_keys("ctrl+s")
    morph.save_copies(morph.face_chooser.grid.faces)
    user.wait_until(lambda: not user.state.write_queue.is_busy)
    saved = read_pixels(photo_directory / "out.png")
    assert (saved == read_pixels(photo_directory / "group-morph.png")).all()
    changed = saved != read_pixels(photo_directory / "group.png")
    assert changed[:, :640].any()
    assert changed[:, 640:].any()


def test_playback_browsing_and_animation_by_keyboard(launch, photo_directory, monkeypatch):
    for index, name in enumerate(("2.jpg", "10.jpg")):
        shutil.copy(SAMPLES[index], photo_directory / name)
    user = launch(photo_directory / "2.jpg")
    morph = user.window.get_page("morph")
    viewer, player = morph.viewer, morph.viewer.player
    user.wait_until(lambda: morph.controller.finished_morph)
    visible_tiles = filter(QWidget.isVisible, viewer.style_picker.tiles.values())
    assert [tile.accessibleName() for tile in visible_tiles] == ["Starter taste", "Skin and light"]
    for stop_playback in (
        lambda: user.press_keys("space"),
        lambda: user.click_on(viewer.play_button),
        lambda: user.press_keys("q"),
    ):
        start_amount = morph.settings.amount
        user.press_keys("space")
        assert player.is_playing
        user.wait_until(lambda amount=start_amount: abs(morph.settings.amount - amount) > 0.1)
        stop_playback()
        assert not player.is_playing
    user.press_keys(*["ctrl+z"] * 3)
    assert morph.settings == MorphSettings()

    original_score = morph.controller.morph.path.interpolate_score(0)
    dipping_curve = ScoreCurve(np.linspace(-1, 1, 5), original_score - np.array([1, 0.5, 0, 2, 1]))
    monkeypatch.setattr(morph.controller.morph, "compute_curve", lambda _: dipping_curve)
    morph.set_amount(0.5)
    assert viewer.filmstrip.scale.ticks[0.5] == original_score - 2
    user.wait_until(lambda: "below the original" in viewer.caption.notes_label.text())
    user.press_keys("Next")
    user.wait_until(lambda: morph.header.name_label.text() == "10.jpg")
    assert morph.settings == MorphSettings(0.5)
    user.press_keys("ctrl+Right")
    user.wait_until(lambda: "No later photo" in user.window.statusBar().currentMessage())

    user.wait_until(lambda: morph.controller.finished_morph)
    monkeypatch.setattr(
        choosers, "choose_save_path", lambda _, title, name, file_filter: photo_directory / name
    )
    trigger_menu_entry(morph.header.save_button, "An animation…")
    dialog = user.window.findChild(AnimationDialog)
    user.wait_until(lambda: dialog.preview.frames)
    assert (dialog.preview.frames[0] != dialog.preview.frames[27]).any()
    dialog.size_box.setCurrentIndex(1)
    user.press_keys("Return")
    user.wait_until((photo_directory / "10-morph.mp4").exists)
    with av.open(photo_directory / "10-morph.mp4") as container:
        assert container.streams.video[0].codec_context.width == 512


def test_next_photo_follows_order_of_ranking(launch):
    user = launch()
    user.state.rank_requested.emit(SAMPLES[0].parent)
    rank = user.window.get_page("rank")
    user.wait_until_idle()
    first, second = (Path(face.path) for face in rank.grid.faces[:2])
    assert SAMPLES.index(second) != SAMPLES.index(first) + 1
    user.state.morph_requested.emit(rank.grid.faces[0])
    name_label = user.window.get_page("morph").header.name_label
    user.wait_until(lambda: name_label.text() == first.name)
    user.press_keys("Next")
    user.wait_until(lambda: name_label.text() != first.name)
    assert name_label.text() == second.name
