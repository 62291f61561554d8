"""The steps that take a picture's planes to the network's input on the GPU."""

import math
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from ..apage import CLAHE_CLIP_LIMIT, CLAHE_TILES, GAMMA_TABLES
from ..pictures import Planes
from ..preprocess import Image, Size, can_halve
from .driver import Gpu
from .stream import Buffer, Stream

_LEVELS = 256


def add_preprocessing(
    stream: Stream, planes: Planes, size: Size, apage_patch_px: int | None, image: Buffer
) -> list[Image]:
    """Make the stream fill `image` from pictures laid out like `planes`; return the arrays to copy theirs into."""
    stored_size = planes.stored_size(size)
    stored, uploads, first_channel = stream.allocate(3 * math.prod(size)), [], 0
    for plane in planes.arrays:
        source = stream.allocate(plane.size)
        uploads.append(stream.add_upload(source, plane.shape, np.uint8))
        height, width, channels = np.atleast_3d(plane).shape
        while can_halve((width, height), stored_size):
            count = (width // 2) * (height // 2) * channels
            half = stream.allocate(count)
            stream.add_kernel("halve", count, source, width, channels, half)
            source, width, height = half, width // 2, height // 2
        taps = (stream.constant(_taps(*sides)) for sides in zip((width, height), stored_size, strict=True))
        stream.add_kernel(
            "resize", math.prod(size), source, width, channels, *taps, stored, stored_size[0], first_channel
        )
        first_channel += channels
    matrix = stream.constant(np.array(planes.to_ycrcb, np.int32))
    stream.add_kernel("turn_and_convert", math.prod(size), stored, planes.turns, matrix, image, *size)
    if apage_patch_px is not None:
        _add_patch_gammas(stream, image, size, apage_patch_px)
        _add_clahe(stream, image, size)
    return uploads


def _taps(source: int, target: int) -> NDArray[np.int32]:
    """For each target index, its two source indices and the second one's weight in 256ths."""
    place = np.clip(1 / (target / source) * (np.arange(target) + 0.5) - 0.5, 0, source - 1)
    first = np.floor(place)
    return np.column_stack([first, np.minimum(first + 1, source - 1), np.rint(256 * (place - first))]).astype(np.int32)


def _add_histograms(stream: Stream, image: Buffer, size: Size, cell: Size) -> tuple[Buffer, int]:
    cells = math.ceil(size[0] / cell[0]) * math.ceil(size[1] / cell[1])
    histograms = stream.allocate(4 * _LEVELS * cells)
    stream.add_kernel("clear", _LEVELS * cells, histograms)
    stream.add_kernel("count_levels", math.prod(size), image, size[0], *cell, histograms)
    return histograms, cells


def _add_patch_gammas(stream: Stream, image: Buffer, size: Size, patch_px: int) -> None:
    histograms, patches = _add_histograms(stream, image, size, (patch_px, patch_px))
    tables, gammas = stream.constant(GAMMA_TABLES), len(GAMMA_TABLES)
    variances, choices = stream.allocate(8 * patches * gammas), stream.allocate(4 * patches)
    stream.add_kernel("gamma_variances", patches * gammas, histograms, tables, gammas, variances)
    stream.add_kernel("best_gammas", patches, variances, gammas, choices)
    stream.add_kernel("apply_gammas", math.prod(size), image, size[0], patch_px, choices, tables)


def _add_clahe(stream: Stream, image: Buffer, size: Size) -> None:
    tile = size[0] // CLAHE_TILES, size[1] // CLAHE_TILES
    histograms, tiles = _add_histograms(stream, image, size, tile)
    tables, limit = stream.allocate(_LEVELS * tiles), max(1, int(CLAHE_CLIP_LIMIT * math.prod(tile) / _LEVELS))
    stream.add_kernel("clahe_tables", tiles, histograms, math.prod(tile), limit, tables)
    stream.add_kernel("apply_clahe", math.prod(size), image, *size, CLAHE_TILES, tables)


def preprocess_once(gpu: Gpu, planes: Planes, size: Size, apage_patch_px: int | None) -> Image:
    """The kernels' result for one picture, for checking them."""
    with closing(Stream(gpu)) as stream:
        image = stream.allocate(3 * math.prod(size))
        for pinned, array in zip(
            add_preprocessing(stream, planes, size, apage_patch_px, image), planes.arrays, strict=True
        ):
            np.copyto(pinned, array)
        result = stream.add_download(image, (size[1], size[0], 3), np.uint8)
        stream.run()
        return result.copy()
