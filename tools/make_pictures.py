"""Rebuild the documentation's images from the real window and the sample faces.

xvfb-run -a -s "-screen 0 1280x800x24" python -m tools.make_pictures
"""

import csv
import math
import os
import tempfile
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image, ImageFilter, ImageQt
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QDialog

from beautydesk.actions.train import load_or_train_taste
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.models.files import get_model_directory
from beautydesk.morph.settings import MorphSettings
from beautydesk.ranking.scores import compute_taste_scores
from beautydesk.sorting.decisions import Flag, StatedPreference
from beautydesk.taste.traits.catalogue import GROUP_NAMES
from beautydesk.ui.shell import app
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.stills.dialog import StillsDialog
from beautydesk.util import resources
from tools.overview_picture import render_overview

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "docs" / "images"
_RECIPES_PATH = Path(__file__).with_name("sample_recipes.csv")
_PORTRAIT_SIDE = 400
_SORTED_COUNT = 30
_SUBJECT_COUNT = 11
_MORPH_SAMPLE = "sample-15.jpg"
_DEGRADATIONS = (
    lambda take: take,
    lambda take: take.filter(ImageFilter.GaussianBlur(5)),
    lambda take: take.point(lambda level: level * 0.3),
    lambda take: take,
    lambda take: take.point(lambda level: level * 1.9),
)


def wait_until_idle(window: MainWindow) -> None:
    loop, idle_count = QEventLoop(), 0
    while idle_count < 3:
        QTimer.singleShot(500, loop.quit)
        loop.exec()
        window.grab()  # Painting triggers the thumbnail requests.
        is_busy = any(worker.is_busy for worker in window.findChildren(Worker))
        idle_count = 0 if is_busy else idle_count + 1


def save_screenshot(window: MainWindow, name: str, dialog: QDialog | None = None) -> None:
    wait_until_idle(window)
    ImageQt.fromqpixmap((dialog or window).grab()).convert("RGB").save(
        OUTPUT_DIRECTORY / f"{name}.webp", quality=92
    )


def capture_sort_page(window: MainWindow) -> None:
    """Sort faces as a simulated user, and capture Sort, the board, Start and Insights.

    The simulated preference is a mix of smiling, the starter taste and noise. The profile
    ignores sex and skin tone, so that the pictures suggest no order between groups.
    """
    state, page = window.state, window.get_page(PageId.SORT)
    wait_until_idle(window)
    save_screenshot(window, "preferences")
    page.preference_step.finish_step()
    ignored_groups = dict.fromkeys(GROUP_NAMES, StatedPreference.IGNORE)
    state.apply_change(state.decisions.state_preferences(ignored_groups))
    faces = state.session.get_faces(sorted(state.session.pool))
    preference = compute_taste_scores(
        state.workspace, state.snapshot, load_or_train_taste(state.workspace, state.snapshot), faces
    )
    noise = np.random.default_rng(0).normal(0, 0.5, len(faces))
    with _RECIPES_PATH.open(newline="") as file:
        smiles = np.array([row["expression"] == "smiling" for row in csv.DictReader(file)])
    sample_indices = [int(Path(face.path).stem.removeprefix("sample-")) - 1 for face in faces]
    preference = (
        0.7 * (preference - preference.mean()) / preference.std()
        + 1.5 * (smiles[sample_indices] - 0.5)
        + noise
    )
    bins = dict(zip(faces, (5.5 + 1.8 * preference).round().clip(1, 10).tolist(), strict=True))
    for _ in range(_SORTED_COUNT):
        state.assign_bin([page.face_view.face], int(bins[page.face_view.face]))
    save_screenshot(window, "sort")
    for page_id in (PageId.BOARD, PageId.WELCOME):
        window.show_page(page_id)
        save_screenshot(window, page_id.name.lower())
    window.show_page(PageId.INSIGHTS)
    save_screenshot(window, "insights")


def make_shoot(portrait_paths: list[str], directory: Path) -> None:
    """Write a burst of three to five jittered takes per portrait, some of them degraded."""
    rng = np.random.default_rng(0)
    directory.mkdir()
    for subject_index, path in enumerate(portrait_paths):
        with Image.open(path) as portrait:
            for index, degrade in enumerate(_DEGRADATIONS[: 5 - subject_index % 3]):
                left, top = rng.integers((20, 12), (44, 24)).tolist()
                rotated = portrait.rotate(rng.uniform(-2, 2), Image.Resampling.BICUBIC)
                exif = Image.Exif()
                timestamp = f"2026:06:01 12:{5 * subject_index:02}:{index:02}"
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = timestamp
                take = degrade(rotated.crop((left, top, left + 576, top + 600)))
                take.save(
                    directory / f"IMG_{4100 + 5 * subject_index + index}.jpg", quality=94, exif=exif
                )


def capture_rank_page(window: MainWindow, directory: Path) -> None:
    state = window.state
    queued_faces = state.session.get_faces(state.session.get_next_keys(_SUBJECT_COUNT))
    make_shoot([face.path for face in queued_faces], directory)
    page = window.get_page(PageId.RANK)
    page.open_directory(directory)
    window.show_page(PageId.RANK)
    wait_until_idle(window)
    picks = [face.digest for face in page.grid.faces[:3]]
    largest_stack = int(np.argmax(page.listing.rows.stack_sizes))
    page.navigator.set_stacks_expanded([largest_stack], True)
    state.apply_change(state.decisions.set_flag(picks, Flag.PICK))
    page.navigator.go_to_row(largest_stack)
    save_screenshot(window, "rank")
    page.heading.change_view(stacked=False)
    page.people.cycle_person(1)
    save_screenshot(window, "person")


def capture_stills_dialog(window: MainWindow, clip: Path) -> None:
    """Write a `clip` of a sample face with varying roll and focus, and capture its dialog."""
    with (
        av.open(clip, "w") as container,
        Image.open(resources.SAMPLES_DIRECTORY / _MORPH_SAMPLE) as portrait,
    ):
        stream = container.add_stream("libx264", rate=30, width=560, height=560)
        for phase in np.linspace(0, 20, 240).tolist():
            rotated = portrait.rotate(4 * math.sin(phase / 3), Image.Resampling.BICUBIC)
            blur = ImageFilter.GaussianBlur(max(0, 3 * math.sin(phase)))
            frame = av.VideoFrame.from_image(rotated.crop((40, 40, 600, 600)).filter(blur))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    (dialog := StillsDialog(window.state, [clip])).open()
    save_screenshot(window, "stills", dialog)
    dialog.reject()


def capture_morph_page(window: MainWindow) -> None:
    state = window.state
    (face,) = scan_to_completion(
        state.workspace, state.session.profile, [resources.SAMPLES_DIRECTORY / _MORPH_SAMPLE]
    ).faces
    state.morph_requested.emit(face)
    wait_until_idle(window)
    page = window.get_page(PageId.MORPH)
    page.set_amount(1)
    save_screenshot(window, "morph")
    path, canvas = page.controller.morph.path, page.controller.morph.create_canvas(_PORTRAIT_SIDE)
    frames = [
        canvas.render_edit(path.build_edit(MorphSettings(amount)))
        for amount in np.linspace(-1, 1, 7)
    ]
    overview = ImageQt.fromqimage(render_overview(state, frames))
    overview.save(OUTPUT_DIRECTORY / "overview.webp", quality=92)


def main() -> None:
    os.environ.setdefault("BEAUTYDESK_MODELS", str(get_model_directory()))
    with tempfile.TemporaryDirectory() as home:
        os.environ["BEAUTYDESK_HOME"] = home
        QApplication([]).setStyle("Fusion")
        window = app.open_window(resources.SAMPLES_DIRECTORY)
        window.resize(1240, 780)
        capture_sort_page(window)
        capture_morph_page(window)
        capture_rank_page(window, Path(home, "Studio day"))
        capture_stills_dialog(window, Path(home, "IMG_4200.mov"))


if __name__ == "__main__":
    main()
