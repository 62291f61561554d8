"""Times APAGE at 1200×900 on one core, beside the paper's loop."""

import sys
import timeit
from pathlib import Path

import cv2
import numpy as np

from pavecam.runtime.apage import apage, augment_patches
from pavecam.simulator.road import paint_road

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from paper_apage import paper_apage, paper_patches


def best_ms(work, grey) -> float:
    return 1000 * min(timeit.repeat(lambda: work(grey), number=1, repeat=15))


def main() -> None:
    cv2.setNumThreads(1)
    grey = np.ascontiguousarray(paint_road(12, [], np.random.default_rng(0))[:900, :1200, 1])
    print("| | pavecam, ms | The paper's loop, ms | Ratio |\n|---|---|---|---|")
    for name, ours, loop in (("Patch gammas", augment_patches, paper_patches), ("With CLAHE", apage, paper_apage)):
        ours_ms, loop_ms = best_ms(ours, grey), best_ms(loop, grey)
        print(f"| {name} | {ours_ms:.1f} | {loop_ms:.0f} | {loop_ms / ours_ms:.0f}x |")


if __name__ == "__main__":
    main()
