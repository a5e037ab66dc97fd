"""The Morph page's Save menu, and batch saving of other photos with its settings."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QGuiApplication, QImage

from beautydesk.actions import morph_copies, save_morph
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.morph_styles import ObjectiveCache
from beautydesk.faces.face import Face
from beautydesk.photos.sharing import Shape
from beautydesk.ui.pages.morph.animation_dialog import AnimationDialog
from beautydesk.ui.pages.morph.controller import OtherFacesProvider
from beautydesk.ui.pages.morph.history import FaceEdit
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import Slot
from beautydesk.ui.widgets.menus import SEPARATOR, Command
from beautydesk.ui.widgets.saving import save_file_as
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress

SAVE_SHORTCUT, COPY_SHORTCUT = "Ctrl+S", "Ctrl+C"

_IMAGE_FILTER = "Pictures (*.jpg *.png *.webp *.tif *.avif *.heic)"
_JPEG_FILTER = "JPEG (*.jpg)"
_MAX_LISTED_ERRORS = 10
_FORMATS_BY_CHANNEL_COUNT = {3: QImage.Format.Format_RGB888, 4: QImage.Format.Format_RGBA8888}


def create_save_commands(
    state: AppState, current: MorphedFace, get_others: OtherFacesProvider, preview_runner: JobRunner
) -> list[Command | None]:
    """Return the Save menu's entries for the face `current` and its photo's other edited faces."""
    stem = Path(current.face.path).stem or "average"

    def create_slot(name: str, name_filter: str, write: Callable[[Path, Progress], None]) -> Slot:
        return partial(save_file_as, state, "Save the morph", f"{stem}-{name}", name_filter, write)

    def write_photo(target: Path, progress: Progress) -> None:
        save_morph.save_photo([*get_others(progress), current], target, progress)

    def write_for_sharing(shape: Shape, target: Path, progress: Progress) -> None:
        save_morph.save_for_sharing([*get_others(progress), current], shape, target, progress)

    return [
        Command(
            "The photo, at full size…" if current.morph.source.has_photo() else "The face…",
            create_slot(
                f"morph{save_morph.choose_photo_suffix(current.morph)}", _IMAGE_FILTER, write_photo
            ),
            SAVE_SHORTCUT,
        ),
        Command(
            "A small copy, to send…",
            create_slot("small.jpg", _JPEG_FILTER, partial(write_for_sharing, Shape.SMALL)),
        ),
        Command(
            "A square, for a profile…",
            create_slot("square.jpg", _JPEG_FILTER, partial(write_for_sharing, Shape.SQUARE)),
        ),
        Command(
            "Copy to the clipboard",
            partial(_copy_to_clipboard, state, current, get_others),
            COPY_SHORTCUT,
        ),
        SEPARATOR,
        Command(
            "Before and after…",
            create_slot(
                "before-and-after.jpg", _IMAGE_FILTER, partial(save_morph.save_comparison, current)
            ),
        ),
        Command(
            "The filmstrip…",
            create_slot(
                "filmstrip.jpg", _IMAGE_FILTER, partial(save_morph.save_filmstrip, current)
            ),
        ),
        Command(
            "An animation…", lambda: AnimationDialog(state, current, stem, preview_runner).open()
        ),
    ]


def save_copies(state: AppState, faces: Sequence[Face], edit: FaceEdit) -> None:
    """Prompt for a directory and save morphed copies of the photos of `faces` in it."""
    if not (directory := choosers.choose_directory(state.window, "Save the morphed copies in")):
        return
    workspace, snapshot = state.workspace, state.snapshot
    style, settings = edit

    def write_copies(progress: Progress) -> morph_copies.MorphedCopies:
        objective = ObjectiveCache(workspace, snapshot).load_objective(style, progress)
        return morph_copies.save_morphed_copies(
            workspace, snapshot, objective, faces, settings, directory, style.mode, progress
        )

    def on_saved(copies: morph_copies.MorphedCopies) -> None:
        state.status_message.emit(
            f"Saved {format_count(len(copies.saved), 'morphed photo')} in {directory.name}"
        )
        if errors := copies.errors:
            heading = f"{format_count(len(errors), 'photo')} could not be morphed."
            dialogs.show_warning(state.window, heading, "\n".join(errors[:_MAX_LISTED_ERRORS]))

    state.run_when_model_ready(lambda: state.write_queue.add_job(write_copies, on_saved))


def _copy_to_clipboard(
    state: AppState, current: MorphedFace, get_others: OtherFacesProvider
) -> None:
    def render_image(progress: Progress) -> QImage:
        progress("Copying the picture", 0, 0)
        pixels = np.ascontiguousarray(
            save_morph.render_image([*get_others(progress), current], progress)
        )
        height, width, channels = pixels.shape
        return QImage(
            pixels.data, width, height, pixels.strides[0], _FORMATS_BY_CHANNEL_COUNT[channels]
        ).copy()

    def set_clipboard(image: QImage) -> None:
        QGuiApplication.clipboard().setImage(image)
        state.status_message.emit("Copied the picture")

    state.write_queue.add_job(render_image, set_clipboard)
