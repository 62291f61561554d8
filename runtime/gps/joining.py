"""Several logs of one drive as one track."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .fix import Fix
from .log import Log
from .track import Track, columns_of, distance_m

_APART_M, _LEAST_SHARED_FIXES = 200.0, 10


def joined(logs: Sequence[Log]) -> tuple[str, list[Fix]]:
    """The dated fixes, with a name for them.

    A log only fills the gaps of those before it: two receivers' fixes by turns would look like swerving.
    """
    logs = [log for log in logs if log.dated and log.fixes]
    if len(logs) < 2:
        return (str(logs[0].path), logs[0].fixes) if logs else ("", [])
    fixes: list[Fix] = []
    earlier: list[tuple[Log, Track, int, int]] = []
    for log in logs:
        times_ns, places = columns_of(log.fixes)
        first_ns, last_ns, is_new = int(times_ns.min()), int(times_ns.max()), np.ones(len(places), bool)
        for other, track, start_ns, end_ns in earlier:
            if first_ns <= end_ns and start_ns <= last_ns:
                apart_m = distance_m(places, track.positions(times_ns))
                is_new &= np.isnan(apart_m)
                if np.isfinite(apart_m).sum() >= _LEAST_SHARED_FIXES and np.nanmedian(apart_m) > _APART_M:
                    raise InputError(
                        f"{other.path} and {log.path} are {np.nanmedian(apart_m):,.0f} m apart at the same time, "
                        "so they are not one drive. Name the right log with --gps, or move the other away."
                    )
        fixes += itertools.compress(log.fixes, is_new)
        earlier.append((log, Track(log.fixes), first_ns, last_ns))
    return f"{logs[0].path} and {len(logs) - 1} more", sorted(fixes, key=lambda fix: fix.time_utc_ns)
