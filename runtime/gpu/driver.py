"""The GPU, through CUDA's driver API: its name, its kernels, and errors as exceptions."""

from pathlib import Path
from typing import Any

from cuda.bindings import driver, nvrtc

from ..errors import BackendError

KERNEL_SOURCE = Path(__file__).with_name("preprocess.cu")
_NAME_BYTES = 256


def call(function: Any, *arguments: object) -> Any:
    """The one result of a CUDA or NVRTC function, if it has one."""
    try:
        status, *results = function(*arguments)
    except (RuntimeError, OSError) as error:  # how the bindings report a missing library
        raise BackendError(f"CUDA cannot be loaded ({error})") from error
    if status != 0:
        raise BackendError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


def compile_kernels(source: str, architecture: str) -> bytes:
    """Machine code for one architecture, such as sm_87."""
    program = call(nvrtc.nvrtcCreateProgram, source.encode(), KERNEL_SOURCE.name.encode(), 0, [], [])
    try:
        # Fused multiply-adds would round otherwise than the CPU's code.
        options = [f"--gpu-architecture={architecture}".encode(), b"--fmad=false"]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != 0:
            messages = bytearray(call(nvrtc.nvrtcGetProgramLogSize, program))
            call(nvrtc.nvrtcGetProgramLog, program, messages)
            raise BackendError(f"NVRTC cannot compile for {architecture} ({messages[:-1].decode().strip()})")
        cubin = bytearray(call(nvrtc.nvrtcGetCUBINSize, program))
        call(nvrtc.nvrtcGetCUBIN, program, cubin)
        return bytes(cubin)
    finally:
        call(nvrtc.nvrtcDestroyProgram, program)


class Gpu:
    """The first visible GPU, in its primary context, which TensorRT uses too."""

    def __init__(self) -> None:
        call(driver.cuInit, 0)
        device = call(driver.cuDeviceGet, 0)
        self.name: str = call(driver.cuDeviceGetName, _NAME_BYTES, device).partition(b"\0")[0].decode()
        major, minor, cores = (
            call(driver.cuDeviceGetAttribute, attribute, device)
            for attribute in (
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        self.architecture = f"sm_{major}{minor}"
        self.identity = f"{self.name} {self.architecture} {cores}"  # every Orin module has the same name
        self._context = call(driver.cuDevicePrimaryCtxRetain, device)
        self._module = None

    def enter(self) -> None:
        """Each thread does this before it uses the GPU."""
        call(driver.cuCtxSetCurrent, self._context)

    def kernel(self, name: str) -> Any:
        if self._module is None:
            cubin = compile_kernels(KERNEL_SOURCE.read_text(encoding="utf-8"), self.architecture)
            self._module = call(driver.cuModuleLoadData, cubin)
        return call(driver.cuModuleGetFunction, self._module, name.encode())
