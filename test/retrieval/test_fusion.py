import numpy as np
import pytest

from wivi.retrieval.fusion import Fusion, image_evidence, wifi_evidence
from wivi.train.retrieval import fit_fusion


def test_the_factors_act_as_the_full_tensor_would():
    random = np.random.default_rng(0)
    fusion = Fusion(*random.normal(size=(2, 3, 3)))
    wifi, images = random.normal(size=(2, 7, 3))
    tensor = np.einsum("ri,rj->ij", fusion.wifi_factors, fusion.image_factors)
    assert fusion.logits(wifi, images) == pytest.approx(
        np.einsum("pi,ij,pj->p", wifi, tensor, images)
    )


@pytest.mark.parametrize("interact", [True, False])
def test_wifi_that_misleads_on_held_out_queries_loses_its_say(interact):
    random = np.random.default_rng(0)
    right = np.eye(10, dtype=bool)[random.integers(10, size=300)]
    wifi = np.array([wifi_evidence(np.exp(random.normal(0, 4, 10))) for _ in right])
    images = np.array([image_evidence(0.08 * row + random.normal(0, 0.02, 10)) for row in right])

    def share_right(fusion):
        return right[np.arange(300), fusion.logits(wifi, images).argmax(axis=1)].mean()

    assert share_right(Fusion.independent()) < 0.7
    assert share_right(fit_fusion(wifi, images, right, interact)) > 0.9
