"""Checkpoints: a network's FP32 weights with its description, in one safetensors file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..runtime.errors import InputError
from ..runtime.files import replacing
from ..runtime.model_info import ModelInfo
from .architecture import Architecture
from .layers import Network

SHIPPED_CHECKPOINT = Path(__file__).parent / "checkpoints" / "ddacdn.safetensors"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    with replacing(path) as partial:
        partial.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a .safetensors checkpoint written by pavecam train.")
    if path.suffix.lower() in (".onnx", ".engine"):
        raise InputError(f"{path} is an exported model. Give the .safetensors checkpoint that it was made from.")
    try:
        with safe_open(path, framework="pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except SafetensorError as error:
        raise InputError(
            f"{path} is damaged or not a safetensors file. Give a checkpoint written by pavecam train."
        ) from error


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    architecture: Architecture
    info: ModelInfo

    def with_thresholds(self, thresholds: tuple[float, ...]) -> "Checkpoint":
        return replace(self, info=self.info.model_copy(update={"thresholds": thresholds}))

    def save(self, path: Path) -> None:
        metadata = self.info.as_metadata() | {"architecture": self.architecture.model_dump_json()}
        write_tensors(path, self.network.state_dict(), metadata)

    @classmethod
    def load(cls, path: Path = SHIPPED_CHECKPOINT) -> "Checkpoint":
        weights, metadata = read_tensors(path)
        info = ModelInfo.from_metadata(metadata, path)
        try:
            architecture: Architecture = TypeAdapter(Architecture).validate_json(metadata["architecture"])
            network = architecture.build(len(info.classes))
            network.load_state_dict(weights)
        except (KeyError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path} holds weights that do not fit the network it describes. Train it again."
            ) from error
        return cls(network.eval(), architecture, info)
