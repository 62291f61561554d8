import pytest

LIVE = "pavecam.runtime.live"


@pytest.fixture(autouse=True)
def _quick_rounds(monkeypatch):
    """Only how often things are done changes, so a busy machine changes no result."""
    for name in ("devices._RETRY_S", "journal._COMMIT_EVERY_S", "status_page._RETRY_S", "survey._STATUS_EVERY_S"):
        monkeypatch.setattr(f"{LIVE}.{name}", 0.05)


@pytest.fixture
def impatient(monkeypatch):
    """Devices are given up sooner, so a busy machine may lose a sound one. The test must bear that."""
    for name in (
        "gpsd_receiver._SILENCE_S",
        "gpsd_receiver._TIMEOUT_S",
        "gstreamer.FRAME_TIMEOUT_S",
        "intake.FRAME_TIMEOUT_S",
        "rtsp_camera.FRAME_TIMEOUT_S",
        "serial_receiver._SILENCE_S",
    ):
        monkeypatch.setattr(f"{LIVE}.{name}", 0.8)
    monkeypatch.setattr(f"{LIVE}.navigator._PATIENCE_NS", 500_000_000)
