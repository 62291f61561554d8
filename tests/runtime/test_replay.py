from contextlib import closing
from datetime import datetime, timedelta, timezone

import cv2
import numpy as np
import pytest

from helpers import SquareFinder, northward_log, rmc, rows
from pavecam.runtime.detector import Detector
from pavecam.runtime.pictures import Crop
from pavecam.runtime.replay import replay
from pavecam.runtime.video import Video
from pavecam.survey.report import report

METRES_PER_DEGREE = 111_195


def survey(clip, out, backend=None, **options):
    replay(clip, out, detector=Detector(backend or SquareFinder()), **options)
    return report([out], out), rows(out / "detections.csv")


def test_each_box_has_its_frames_time_and_position(clip, gps_log, tmp_path):
    summary, found = survey(clip, tmp_path / "out", gps=gps_log, spacing_m=None)
    assert (summary.frames, len(found)) == (50, 50)
    assert [note for note in summary.notes if "no camera file" not in note] == []
    for index, row in enumerate(found):
        elapsed_s = 1 + index / 25
        assert (row["source"], row["frame"], row["time_utc"]) == (
            "clip.mp4",
            str(index),
            f"2026-05-04T09:30:{elapsed_s:06.3f}Z",
        )
        assert (float(row["latitude"]) - 48.1) * METRES_PER_DEGREE == pytest.approx(10 * elapsed_s, abs=0.01)
        assert float(row["x1"]) == pytest.approx(32 + 2 * index, abs=1.5)


def test_start_overrides_the_metadata_in_any_zone(clip, gps_log, tmp_path):
    start = datetime(2026, 5, 4, 15, 0, 2, 500_000, timezone(timedelta(hours=5, minutes=30)))
    assert survey(clip, tmp_path / "out", gps=gps_log, start=start)[1][0]["time_utc"] == "2026-05-04T09:30:02.500Z"


@pytest.mark.parametrize(("metres_per_s", "frames"), [(0, [0]), (5.1, [0, 10, 20, 30, 40]), (60, list(range(50)))])
def test_frames_are_sampled_by_distance(clip, tmp_path, metres_per_s, frames):
    log = northward_log(tmp_path / "log.nmea", range(6), metres_per_s)
    assert [int(row["frame"]) for row in survey(clip, tmp_path / "out", gps=log)[1]] == frames


def test_without_gps_it_samples_by_time_and_says_so(clip, tmp_path):
    summary, found = survey(clip, tmp_path / "out")
    assert [int(row["frame"]) for row in found] == list(range(0, 50, 3))
    assert {(row["latitude"], row["longitude"]) for row in found} == {("", "")}
    assert "no positions" in summary.notes[0]


def test_frames_past_the_logs_end_get_no_stale_position(clip, tmp_path):
    log = northward_log(tmp_path / "log.nmea", range(3))
    summary, found = survey(clip, tmp_path / "out", gps=log, spacing_m=None)
    assert [bool(row["latitude"]) for row in found] == [True] * 26 + [False] * 24
    assert "24 of 50 frames" in summary.notes[0]


def test_a_log_with_a_week_rollover_is_moved_forward(clip, tmp_path):
    log = tmp_path / "log.nmea"
    log.write_bytes(b"".join(rmc(f"09300{second}", date="180906") for second in range(6)))
    assert survey(clip, tmp_path / "out", gps=log)[1][0]["latitude"] == "48.1"


def test_photos_show_the_box_and_nothing_outside_the_crop(clip, tmp_path):
    row = survey(clip, tmp_path / "out", crop=Crop(0, 1 / 3, 1, 1))[1][0]
    photo = cv2.imread(str(tmp_path / "out" / row["photo"]), cv2.IMREAD_GRAYSCALE)
    assert np.count_nonzero(photo > 150) == pytest.approx(32 * 32, rel=0.1)
    assert photo[0, photo.shape[1] // 2] > 150
    assert photo[-1].max() < 100


def test_the_annotated_video_has_the_analysed_frames_at_their_times(clip, tmp_path):
    survey(clip, tmp_path / "out", annotated_video=True)
    with closing(Video(tmp_path / "out" / "annotated.mp4")) as video:
        frames = list(video.frames())
    assert [frame.time_ns for frame in frames] == [index * 40_000_000 for index in range(0, 50, 3)]
    ycrcb = frames[0].picture.planes(Crop().region((320, 192))).ycrcb((320, 192))
    assert ycrcb[96, 48, 2] < 90  # the box's orange lower side


def test_a_failing_back_end_keeps_what_was_done(clip, tmp_path):
    class Failing(SquareFinder):
        def run(self, image):
            boxes, scores = super().run(image)
            if boxes[0, 0] > 71:
                raise RuntimeError("the device is gone")
            return boxes, scores

    with pytest.raises(RuntimeError, match="the device is gone"):
        survey(clip, tmp_path / "out", Failing(), spacing_m=None)
    summary = report([tmp_path / "out"], tmp_path / "out")
    assert summary.frames == 20
    assert "did not run to its end" in summary.notes[0]
