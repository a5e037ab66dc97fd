"""GIST (Oliva and Torralba): the energy of 20 Gabor filters on a 4 x 4 grid, in 3 colours."""

import functools

import cv2
import numpy as np
from scipy import fft

from beautydesk.faces.face import Face
from beautydesk.features import views
from beautydesk.util.arrays import Array, Pixels

SIZE = 960
_SIDE, _MARGIN = 64, 8
_ORIENTATIONS_PER_SCALE = (8, 8, 4)


def extract_features(crop: Pixels, face: Face) -> Array:
    small = cv2.resize(views.crop_close_up(crop), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    log_intensity = np.log1p(small.astype(np.float32))
    detail = log_intensity - cv2.GaussianBlur(log_intensity, (0, 0), 4)
    detail = detail / (0.2 + np.sqrt(cv2.GaussianBlur(detail.mean(2) ** 2, (0, 0), 4))[..., None])
    padded = np.pad(detail.transpose(2, 0, 1), [(0, 0), *[(_MARGIN, _MARGIN)] * 2], "reflect")
    energy = np.abs(fft.ifft2(fft.fft2(padded)[:, None] * _build_filters()))
    inside = energy[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    return np.asarray(inside.reshape(-1, 4, _SIDE // 4, 4, _SIDE // 4).mean((2, 4)).ravel())


@functools.cache
def _build_filters() -> Array:
    """Return the Gabor filter bank in the frequency domain."""
    frequencies = fft.fftfreq(_SIDE + 2 * _MARGIN)
    plane = frequencies + 1j * frequencies[:, None]
    bank = []
    for scale, count in enumerate(_ORIENTATIONS_PER_SCALE):
        radial = 3.5 * (np.abs(plane) * 1.85**scale / 0.3 - 1) ** 2
        for direction in range(count):
            angle = np.angle(plane * np.exp(1j * np.pi * direction / count))
            bank.append(np.exp(-radial - 2 * np.pi * (count * angle / 8) ** 2))
    return np.array(bank, np.float32)
