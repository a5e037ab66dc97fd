import numpy as np

from beautydesk.analysis.extraction import pack_features, unpack_features


def test_every_finite_float16_is_unpacked_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    is_finite = np.isfinite(values)
    (unpacked,) = unpack_features([pack_features(values)])
    assert unpacked[is_finite].tobytes() == values[is_finite].astype(np.float32).tobytes()
    assert (abs(unpacked[~is_finite]) > np.finfo(np.float16).max).all()
