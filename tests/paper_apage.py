"""APAGE as section III-B words it, one patch and one gamma at a time."""

import cv2
import numpy as np


def paper_patches(grey, patch_px=100):
    result = np.empty_like(grey)
    for top in range(0, grey.shape[0], patch_px):
        for left in range(0, grey.shape[1], patch_px):
            patch = grey[top : top + patch_px, left : left + patch_px]
            largest = -1
            for tenths in range(5, 21):
                corrected = np.rint(255 * (patch / 255) ** (tenths / 10)).astype(np.int64)
                # The variance times the squared count: whole numbers, so a tie is really a tie.
                variance = corrected.size * (corrected**2).sum() - corrected.sum() ** 2
                if variance > largest:
                    largest = variance
                    result[top : top + patch_px, left : left + patch_px] = corrected
    return result


def paper_apage(grey, patch_px=100):
    return cv2.createCLAHE(2.0, (8, 8)).apply(paper_patches(grey, patch_px))
