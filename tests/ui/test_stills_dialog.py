"""The stills dialog saves the frames that it shows."""

import numpy as np
from PIL import Image, ImageQt

from beautydesk.ui.stills.dialog import StillsDialog
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.util.errors import UserError
from tests.ui.accessibility import find_unnamed_elements
from tests.video.clips import encode_images, make_portrait


def test_shown_frames_of_transport_stream_are_saved_on_retry(launch, tmp_path, monkeypatch):
    saved_directories = []
    monkeypatch.setattr(choosers, "choose_directory", lambda *_: tmp_path / "out")
    monkeypatch.setattr(dialogs, "show_destination", lambda *a: saved_directories.append(a[-1]))
    images = [np.roll(make_portrait(), 2 * index, axis=0) for index in range(30)]
    clip = encode_images(tmp_path / "a.mts", images, options={"g": "8", "preset": "superfast"})
    user = launch()
    (dialog := StillsDialog(user.window.state, [clip])).open()
    user.wait_until(lambda: dialog.candidates and not dialog.search_runner.is_busy)
    best_seconds = dialog.candidates[0].seconds
    dialog.step_frame(-1)
    user.wait_until(lambda: not dialog.step_runner.is_busy)
    assert round(25 * (best_seconds - dialog.candidates[0].seconds)) == 1
    checked = dialog.candidates[:3]
    (tmp_path / "out").touch()  # A file in the way, so that the first attempt fails.
    with user.qtbot.captureExceptions() as exceptions:
        dialog.save_button.click()
        user.wait_until_idle()
    assert [isinstance(error, UserError) for _, error, _ in exceptions] == [True]
    assert dialog.isVisible()
    assert find_unnamed_elements(dialog) == []
    (tmp_path / "out").unlink()
    dialog.save_button.click()
    user.wait_until(lambda: saved_directories)
    for _, seconds, image in checked:
        with Image.open(tmp_path / "out" / f"a-00m{seconds:06.3f}s.jpg") as saved:
            for pixels in (saved, ImageQt.fromqimage(image)):
                errors = np.abs(np.array(images, np.int16) - np.asarray(pixels)).mean((1, 2, 3))
                assert errors.argmin() == round(25 * seconds)
