"""Baseline: print the seconds that plain OpenCV and PyWavelets take for the papers' features, at 500 px on one thread.

Usage: plain_classic.py IMAGE_DIRECTORY
"""

import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pywt


def extract_features(path: Path, sift_detector: Any, line_detector: Any) -> list[Any]:
    bgr: Any = cv2.imread(str(path))
    scale = 500 / max(bgr.shape)
    bgr = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    gray, hsv, lab = (cv2.cvtColor(bgr, code) for code in (cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2HSV, cv2.COLOR_BGR2Lab))
    subbands = [subband for level in pywt.wavedec2(gray, "haar", level=3)[1:] for subband in level]
    saliency = cv2.cvtColor(cv2.absdiff(cv2.blur(lab, (5, 5)), np.array(cv2.mean(lab))), cv2.COLOR_BGR2GRAY)
    return [
        cv2.calcHist([hsv], [0], None, [16], [0, 180]),
        [np.histogram(np.abs(subband), 8, (0, 256))[0] for subband in subbands],
        sift_detector.detectAndCompute(gray, None)[1],
        cv2.meanStdDev(gray),  # Brightness and contrast.
        cv2.meanStdDev(lab),  # Colorfulness.
        cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_32F)),  # Sharpness.
        cv2.norm(gray, cv2.blur(gray, (7, 7))),  # Blur.
        cv2.moments(saliency),  # Rule of thirds, simplicity and visual weight.
        line_detector.detect(gray)[0],  # Static and dynamic lines.
        cv2.calcHist([lab], [0, 1, 2], None, [2, 2, 2], [0, 256] * 3),  # Color emotions.
    ]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    detectors, start_time = (cv2.SIFT.create(32), cv2.createLineSegmentDetector()), time.perf_counter()
    for image_path in sorted(Path(sys.argv[1]).iterdir()):
        extract_features(image_path, *detectors)
    print(time.perf_counter() - start_time)
