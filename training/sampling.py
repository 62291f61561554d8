"""Which photos are trained on, and which a batch shows. Each draw is a function of the seed and its number."""

from collections.abc import Sequence

import numpy as np

from .labelled import LabelledPhoto


def split(photos: Sequence[LabelledPhoto], shares: Sequence[float], seed: int) -> list[list[LabelledPhoto]]:
    """Random parts with these shares, each in the photos' own order."""
    ends = np.rint(np.cumsum(shares[:-1]) * len(photos)).astype(int)
    parts = np.split(np.random.default_rng(seed).permutation(len(photos)), ends)
    return [[photos[index] for index in np.sort(part)] for part in parts]


class Draws:
    """An endless order of photos, in which each of a group comes once before any comes again."""

    def __init__(self, photos: Sequence[LabelledPhoto], seed: int, by_class: bool = False) -> None:
        """`by_class` takes turns between the classes and the photos without any (algorithm 1, line 4)."""
        self.photos, self._seed = photos, seed
        groups: dict[int, list[LabelledPhoto]] = {}
        for photo in photos:
            for group in (set(photo.class_ids.tolist()) if by_class else None) or {-1}:
                groups.setdefault(group, []).append(photo)
        self._groups = [groups[group] for group in sorted(groups)]

    def __getitem__(self, number: int) -> LabelledPhoto:
        turn, group = divmod(number, len(self._groups))
        photos = self._groups[group]
        epoch, place = divmod(turn, len(photos))
        return photos[int(np.random.default_rng([self._seed, 1 + group, epoch]).permutation(len(photos))[place])]
