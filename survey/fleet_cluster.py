"""A fleet's drives as Dask tasks. The scheduler gives a dead worker's drive to another, which resumes it."""

import logging
from collections.abc import Iterator
from pathlib import Path

from ..runtime.errors import InputError
from .fleet_drive import Outcome, Settings, survey_drive

log = logging.getLogger(__name__)

_CONNECT_S = 30


def on_cluster(address: str, sources: dict[Path, Path], settings: Settings) -> Iterator[tuple[Path, Outcome]]:
    """Every worker must have pavecam, and see the footage and the output under the same paths."""
    try:
        import distributed
    except ModuleNotFoundError as error:
        raise InputError('--cluster needs Dask. In pavecam\'s folder, run: pip install ".[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that dask scheduler printed."
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. The drives wait until dask worker joins it.", address)
        folders = {
            client.submit(survey_drive, source, folder, settings, pure=False): folder
            for folder, source in sources.items()
        }
        for task in distributed.as_completed(folders, loop=client.loop):
            try:
                outcome = task.result()
            except Exception as error:  # the drive killed every worker that tried it, or the scheduler is gone
                outcome = Outcome("failed", messages=(f"{sources[folders[task]]}: the cluster reports {error!r}",))
            yield folders[task], outcome
