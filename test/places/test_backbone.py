from wivi.places import backbone


def test_the_export_is_cached_and_a_damaged_cache_is_renewed(tmp_path, monkeypatch):
    exports = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(backbone, "_export", lambda: exports.append(1) or b"network")
    assert backbone.backbone_onnx() == backbone.backbone_onnx() == b"network"
    assert len(exports) == 1
    next(tmp_path.glob("wivi/*.onnx")).write_bytes(b"net")
    assert backbone.backbone_onnx() == b"network"
    assert len(exports) == 2
