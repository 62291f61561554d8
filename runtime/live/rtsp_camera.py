"""A network camera, through FFmpeg."""

import threading

import av

from .capture import FRAME_TIMEOUT_S, SILENT, Capture, decode
from .devices import Connection, DeviceLost

# Over UDP, each lost packet would smear the pictures up to the next key frame.
_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "fpsprobesize": "0", "probesize": "32"}
_OPEN_TIMEOUT_S = 3.0


def rtsp_captures(url: str, stop: threading.Event) -> Connection[Capture]:
    try:
        with av.open(url, container_options=_OPTIONS, timeout=(_OPEN_TIMEOUT_S, FRAME_TIMEOUT_S)) as stream:
            yield from decode(stream, stop)
    except av.ExitError:  # a timeout
        raise DeviceLost(*SILENT) from None
    except av.FFmpegError as error:  # its full text holds the address
        remedy = "Check the camera's address, path, user and password, in which @ is written %40."
        raise DeviceLost(f"its stream cannot be read ({error.strerror})", remedy) from None
    if not stop.is_set():
        raise DeviceLost("it ended its stream", SILENT[1])
