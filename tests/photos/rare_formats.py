"""Write a face in each format whose decoder a bundle could leave out, for check-installed.sh."""

import sys
from pathlib import Path

import imagecodecs
import numpy as np

from tests.helpers import load_sample
from tests.photos.files import PQ, save_with_encoding, to_linear_light, write_dng

BT_2020 = 9

if __name__ == "__main__":
    (directory := Path(sys.argv[1])).mkdir()
    write_dng(directory / "raw.dng", load_sample(0))
    (directory / "photo.jxl").write_bytes(
        imagecodecs.jpegxl_encode(np.asarray(load_sample(1)), effort=1)
    )
    save_with_encoding(to_linear_light(load_sample(2)), directory / "hdr.hif", BT_2020, PQ)
    save_with_encoding(to_linear_light(load_sample(3)), directory / "hdr.avif", BT_2020, PQ)
