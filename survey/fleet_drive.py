"""One drive of a fleet, surveyed so that doing it again, after a crash or at the same moment, does no harm."""

import fcntl
import hashlib
import json
import logging
import os
import platform
import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ..runtime.backend_choice import open_backend
from ..runtime.camera_file import crop_and_clock_offset, kept_with_drive
from ..runtime.card import read_card
from ..runtime.detector import Detector
from ..runtime.drive_log import LOG_NAME, require_no_drive
from ..runtime.errors import BackendError, InputError
from ..runtime.files import replacing
from ..runtime.inputs import open_timeline
from ..runtime.pictures import WHOLE, Crop
from ..runtime.replay import replay_timeline
from ..runtime.sampling import DEFAULT_SPACING_M
from .report import PAGE, report, require_no_outputs

log = logging.getLogger(__name__)

JOB_NAME = "job.json"


@dataclass(frozen=True)
class Settings:
    """What all of a fleet's drives are replayed with."""

    camera: Path | None = None
    model: Path | None = None
    threshold: float | None = None
    backend: str = "auto"
    spacing_m: float | None = DEFAULT_SPACING_M
    crop: Crop = WHOLE
    time_lapse_s: float | None = None


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "resumed", "skipped", "failed"]
    frames: int = 0
    defects: int = 0
    surveyed_m: float = 0.0
    unreadable_files: int = 0
    messages: tuple[str, ...] = ()
    is_bad_input: bool = False


class _Job(BaseModel):
    """Kept with the drive: what it is made from and, once its report is written, how it went."""

    fingerprint: str
    outcome: Outcome | None = None


def survey_drive(source: Path, out: Path, settings: Settings) -> Outcome:
    """Never raises, but for an interruption: a failure is an outcome."""
    try:
        fingerprint = _fingerprint(source, settings)
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.with_name(f".{out.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # a worker that was given up for dead may still be writing
            lock.truncate(0)
            print(os.getpid(), "on", platform.node(), file=lock, flush=True)  # for whoever wonders what it waits for
            return _survey(source, out, settings, fingerprint)
    except InputError as error:
        return Outcome("failed", messages=(str(error),), is_bad_input=True)
    except Exception as error:
        if not isinstance(error, OSError | sqlite3.OperationalError | BackendError):
            log.exception("%s failed", source)
        return Outcome("failed", messages=(f"{source}: {type(error).__name__}: {error}",))


def _survey(source: Path, out: Path, settings: Settings, fingerprint: str) -> Outcome:
    job = _job_in(out)
    resume = job is not None and _is_begun(out)
    if job is None:
        require_no_drive(out)
        require_no_outputs(out)
    elif resume and job.fingerprint != fingerprint:
        raise InputError(f"{out} was made from other files or settings. Delete it, or choose a new --out folder.")
    elif resume and job.outcome and (out / PAGE).exists():
        return replace(job.outcome, status="skipped")

    timeline = open_timeline([source], time_lapse_s=settings.time_lapse_s)
    crop, offset_s = crop_and_clock_offset(settings.camera, settings.crop, timeline.size)
    detector = Detector(open_backend(settings.model, settings.backend, timeline.size, crop), settings.threshold)
    _store(_Job(fingerprint=fingerprint), out)
    with kept_with_drive(settings.camera, out):
        replay_timeline(timeline, out, detector, settings.spacing_m, crop, resume=resume, clock_offset_s=offset_s)
    for partial in out.glob(".[0-9]*.*"):  # of a report that was killed
        partial.unlink()
    summary = report([out], out)
    outcome = Outcome(
        "resumed" if resume else "done",
        summary.frames,
        summary.defects.total(),
        summary.surveyed_m,
        len(timeline.unreadable),
        tuple(summary.notes),
    )
    _store(_Job(fingerprint=fingerprint, outcome=outcome), out)
    return outcome


def _job_in(out: Path) -> _Job | None:
    try:
        return _Job.model_validate_json((out / JOB_NAME).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def _store(job: _Job, out: Path) -> None:
    with replacing(out / JOB_NAME) as partial:
        partial.write_text(job.model_dump_json(indent=2), encoding="utf-8")


def _is_begun(out: Path) -> bool:
    """A log of ours that was killed before its first commit holds nothing, and is cleared away."""
    if not (out / LOG_NAME).exists():
        return False
    with closing(sqlite3.connect(out / LOG_NAME)) as database:
        if database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return True
    (out / LOG_NAME).unlink()
    return False


def _fingerprint(source: Path, settings: Settings) -> str:
    """Of names and sizes, which stay the same when footage is copied, and of the settings that change a result."""
    if (source / LOG_NAME).exists():
        raise InputError(f"{source} is a surveyed drive, not footage. Give it to pavecam report or replay.")
    card = read_card([source])
    files = [*card.videos, *card.photos, *card.sidecars.values(), *card.loose_logs]
    digest = hashlib.sha256(json.dumps([(file.name, file.stat().st_size) for file in files]).encode())
    digest.update(json.dumps(asdict(replace(settings, camera=None, model=None, backend=""))).encode())
    for file in filter(None, (settings.camera, settings.model)):
        digest.update(file.read_bytes())
    return digest.hexdigest()
