"""Getting a trusted TensorRT plan: from an engine file, from the cache, or by building it."""

import hashlib
import logging
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path

from ..engine_file import read_plan, write_engine_file
from ..errors import BackendError
from ..onnx_backend import OnnxBackend
from ..parity import check_parity
from ..preprocess import Size
from .driver import Gpu
from .engine import VERSION, build_plan
from .lane import Lane

log = logging.getLogger(__name__)


class Plans:
    """No plan is handed out, or stored, before it has matched ONNX Runtime on the CPU."""

    def __init__(self, gpu: Gpu, reference: OnnxBackend) -> None:
        self._gpu, self._reference = gpu, reference
        self._trusted: dict[Size, bytes] = {}

    def get(self, size: Size) -> bytes:
        if size not in self._trusted:
            self._trusted[size] = self._stored(size) or self._built(size)
        return self._trusted[size]

    def save(self, size: Size, out: Path) -> None:
        write_engine_file(out, self._reference.model, self._key(size), self.get(size))

    def _key(self, size: Size) -> str:
        target = f"{size} {self._gpu.identity} {VERSION}"
        return hashlib.sha256(self._reference.model + target.encode()).hexdigest()[:32]

    def _cache_path(self, size: Size) -> Path:
        return user_cache_path("pavecam") / "engines" / f"{self._key(size)}.engine"

    def _stored(self, size: Size) -> bytes | None:
        for path in (self._reference.path, self._cache_path(size)):
            if plan := read_plan(path, self._key(size)):
                try:
                    return self._checked(plan, size)
                except BackendError as error:
                    log.warning("The engine in %s is not used: %s.", path, error)
        return None

    def _built(self, size: Size) -> bytes:
        log.info(
            "%s has no engine for %d×%d on %s with TensorRT %s yet. Building one, which can take minutes.",
            self._reference.path,
            *size,
            self._gpu.name,
            VERSION,
        )
        plan = self._checked(build_plan(self._reference.model, size), size)
        try:
            write_engine_file(self._cache_path(size), self._reference.model, self._key(size), plan)
        except OSError as error:
            log.warning("The engine could not be cached, and will be built again next time: %s.", error)
        return plan

    def _checked(self, plan: bytes, size: Size) -> bytes:
        with closing(Lane(self._gpu, plan, size)) as lane:
            check_parity(lambda image: lane.run([image]), self._reference, size)
        return plan
