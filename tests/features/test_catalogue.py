import numpy as np
import pytest
from sklearn.decomposition import PCA

from beautydesk.faces.align import unpack_crop
from beautydesk.features.catalogue import FEATURES
from beautydesk.features.reduction import SlicedPca


@pytest.mark.parametrize(
    ("name", "size"),
    [("hog", 900), ("gist", 960), ("lab", 45), ("eigenfaces", 20), ("dense-sift", 2560)],
)
def test_feature_sizes_match_paper(workspace, faces, name, size):
    crops = workspace.get_crops([face.key for face in faces[:24]])
    features = np.array(
        [FEATURES[name].extract_features(unpack_crop(crops[f.key]), f) for f in faces[:24]]
    )
    reduced = FEATURES[name].fit_reducer(features)(features)
    assert reduced.shape == (24, size)
    assert np.isfinite(reduced).all()


@pytest.mark.parametrize("count", [8, 40])
def test_sliced_pca_matches_scikit_learn(count):
    features = np.random.default_rng(0).normal(size=(count, 2 * 12))
    pca = SlicedPca(features, slice_count=2, axis_count=3)
    actual = pca(features)[:, :2:-1]
    expected = PCA(3).fit_transform(features[:, 12:])
    assert np.abs(actual - actual.mean(0)) == pytest.approx(np.abs(expected))
    weights = np.arange(6.0)
    assert features @ pca.back_project(weights) == pytest.approx(pca(features) @ weights)
