import numpy as np
import torch

from wivi.model.folder import onnx_session
from wivi.papers.shared_cnn import googlenet
from wivi.papers.views import view_pixels
from wivi.signals.frame import Frame


def test_googlenet_gives_the_papers_1024_features_in_torch_and_in_onnx():
    cnn = googlenet(["front"], weights=None)
    pixels = torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        features = cnn(pixels).numpy()
    assert features.shape == (1, cnn.width) == (1, 1024)
    served = onnx_session(cnn.onnx(), threads=1).run(None, {"pixels": pixels.numpy()})[0]
    np.testing.assert_allclose(served, features, atol=1e-4 * abs(features).max())


def test_views_of_any_size_and_colour_have_zero_mean():
    random = np.random.default_rng(0)
    shapes = [(480, 640, 3), (780, 752), (1, 1)]
    frames = [Frame("any", random.integers(256, size=shape, dtype=np.uint8)) for shape in shapes]
    for pixels in (view_pixels(frames), view_pixels(frames, random)):
        assert pixels.shape == (3, 3, 224, 224)
        np.testing.assert_allclose(pixels.mean(axis=(1, 2, 3)), 0, atol=1e-4)
