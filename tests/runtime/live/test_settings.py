import pytest

from helpers import ROOT
from pavecam.runtime.errors import InputError
from pavecam.runtime.live.settings import Settings, read_settings


def test_the_sample_is_valid_and_the_manual_explains_every_key():
    assert read_settings(ROOT / "scripts" / "live.toml").source == "/dev/video0"
    manual = (ROOT / "docs" / "live.md").read_text(encoding="utf-8")
    keys = "".join(row.split("|")[1] for row in manual.splitlines() if row.startswith("|"))
    assert [key for key in Settings.model_fields if f"`{key}`" not in keys] == []


def test_options_override_the_file_whose_paths_lie_beside_it(tmp_path):
    (path := tmp_path / "live.toml").write_bytes(b'\xef\xbb\xbfout = "drives"\r\nrecord = true\r\nspacing_m = 3\r\n')
    assert read_settings(path, record=None).model_dump(exclude_defaults=True) == {
        "out": tmp_path / "drives",
        "record": True,
        "spacing_m": 3.0,
    }
    assert read_settings(path, record=False, every_frame=True).model_dump(exclude_defaults=True, exclude={"out"}) == {
        "every_frame": True
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recrod = true", "recrod: Extra inputs"),
        ('record = "no"', "record: Input should be a valid boolean"),
        ("spacing_m = nan", "spacing_m: Input should be a finite number"),
        ("spacing_m = 2,5", "is not TOML.*line 1"),
        ("spacing_m = 3\nevery_frame = true", "contradict"),
        ("crop = [0, 40, 100, 90]", "crop: give left, top"),
        ('out = ""', "out: "),
        ('backend = "gpu"', "backend: choose auto, tensorrt"),
        ('status_address = "0.0.0.0"', "needs a token"),
        ('status_address = "my-jetson"', "status_address: "),
        ('status_token = "s3cr3t"', "status_token: give at least 12"),
        ('status_token = ""', "status_token: give at least 12"),
        ('sorce = "rtsp://admin:s3cr3t@127.0.0.1"', "sorce: Extra inputs"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is(tmp_path, text, message):
    (path := tmp_path / "live.toml").write_text(text)
    with pytest.raises(InputError, match=rf"live\.toml.*{message}") as raised:
        read_settings(path)
    assert "s3cr3t" not in str(raised.value)


def test_a_wrong_option_is_not_blamed_on_the_file():
    with pytest.raises(InputError, match=r"^The options: threshold"):
        read_settings(ROOT / "scripts" / "live.toml", threshold=2.0)
