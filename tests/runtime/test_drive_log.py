from contextlib import closing

import pytest

from cameras import stored_drive
from helpers import marked_picture
from pavecam.runtime.drive_log import FORMAT_VERSION, LOG_NAME, DriveReader, DriveWriter
from pavecam.runtime.gps.fix import Fix
from pavecam.runtime.pictures import BgrPicture, Frame
from pavecam.runtime.resume import ResumedWriter

FIRST = Fix(1_777_887_000_000_000_000, 48.1, 11.4, 520.5, 11.1, 0.0, 0.9)
SECOND = Fix(1_777_887_001_000_000_000, 48.1001, 11.4)


@pytest.mark.parametrize("arrivals", ["", "INSERT INTO arrivals VALUES (1, 0), (2, 1000000000);"])
@pytest.mark.parametrize(("version", "added"), [(1, {}), (2, {"altitude_ellipsoid_m": 567.5, "accuracy_m": 3.2})])
def test_every_format_gives_its_fixes_and_is_left_as_it_is(tmp_path, version, added, arrivals):
    before = (stored_drive(tmp_path, version, arrivals) / LOG_NAME).read_bytes()
    with closing(DriveReader(tmp_path)) as drive:
        assert drive.fixes() == [FIRST._replace(**added), SECOND]
    assert (tmp_path / LOG_NAME).read_bytes() == before


def test_what_is_written_has_the_newest_stored_layout(tmp_path):
    with closing(DriveReader(stored_drive(tmp_path, FORMAT_VERSION))) as sample:
        DriveWriter(tmp_path / "new", sample.facts, sample.fixes()).close()
        with closing(DriveReader(tmp_path / "new")) as new:
            for query in ("SELECT sql FROM sqlite_master", "PRAGMA user_version", "SELECT * FROM fixes"):
                assert list(new.rows(query)) == list(sample.rows(query))


def test_a_format_1_drive_resumes_behind_its_last_frame_whichever_frames_are_now_due(tmp_path):
    with closing(DriveReader(stored_drive(tmp_path, 1))) as begun:
        facts = begun.facts
    due = [Frame("clip.mp4", index, index * 40_000_000, BgrPicture(marked_picture())) for index in (0, 2, 4, 6)]
    with closing(ResumedWriter(tmp_path, facts)) as drive:
        assert [frame.index for frame in drive.missing(due) if frame] == [6]
        drive.finish(["resumed"])
    with closing(DriveReader(tmp_path)) as drive:
        assert (drive.fixes(), drive.notes()) == ([FIRST, SECOND], ["resumed"])
