"""Prints the megabytes that a package and all it requires take in this environment, with and without NVIDIA's."""

import json
import sys
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def required(name: str, extras: set[str], found: set[tuple[str, str]]) -> set[str]:
    for extra in {"", *extras} - {extra for known, extra in found if known == name}:
        found.add((name, extra))
        for need in map(Requirement, metadata.requires(name) or ()):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                required(canonicalize_name(need.name), need.extras, found)
    return {known for known, _ in found}


def megabytes(name: str) -> float:
    files = (file.locate() for file in metadata.files(name) if file.suffix != ".pyc")
    return sum(file.stat().st_size for file in files if file.exists()) / 1e6


if __name__ == "__main__":
    sizes = {name: megabytes(name) for name in required(sys.argv[1], set(), set())}
    for_gpus = sum(size for name, size in sizes.items() if name.startswith(("nvidia", "cuda", "triton")))
    print(json.dumps([sum(sizes.values()), sum(sizes.values()) - for_gpus]))
