"""Quality, composition and affective features. docs/method.md, "Traits", defines them."""

import math

import cv2
import numpy as np

from photogist.array_types import FloatArray, PixelArray
from photogist.features.encoding import EMOTION_TRAITS

THIRDS_INTERSECTIONS = np.array([(x, y) for x in (1 / 3, 2 / 3) for y in (1 / 3, 2 / 3)])


def compute_quality_traits(gray: PixelArray, rgb: PixelArray) -> tuple[float, ...]:
    """Return brightness, contrast, colorfulness, sharpness and blur. `rgb` may be much smaller than `gray`."""
    mean, std = cv2.meanStdDev(gray)
    sharpness = math.log1p(cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_16S))[1].item()) / 5
    return mean.item() / 255, std.item() / 128, _compute_colorfulness(rgb), sharpness, _compute_blur(gray)


def compute_composition_traits(lab: FloatArray) -> tuple[float, ...]:
    """Return rule of thirds, simplicity and visual weight. The subject is the pixels far from the mean of `lab`."""
    saliency = np.square(cv2.blur(lab, (3, 3)) - cv2.mean(lab)[:3]).sum(axis=2) + 1e-6
    subject_mask = saliency > max(2 * saliency.mean(), 1)
    if not subject_mask.any():  # With no salient pixel, the whole frame is the subject.
        subject_mask[:] = True
    moments = cv2.moments(saliency * subject_mask)
    centroid = (np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5) / saliency.shape[::-1]
    thirds_score = np.exp(-np.square(THIRDS_INTERSECTIONS - centroid).sum(axis=1).min() / 0.02)
    subject_weight = moments["m00"] / saliency.sum()
    return thirds_score, 1 - subject_mask.mean(), 1 - abs(2 * subject_weight - 1)


def compute_line_traits(gray: PixelArray) -> tuple[float, float]:
    """Return the fractions of edge strength in static (axis-aligned) and in dynamic (oblique) straight lines.

    The structure tensor of a window is coherent where its gradients are parallel, and then gives their orientation.
    """
    dx, dy = cv2.Scharr(gray, cv2.CV_32F, 1, 0), cv2.Scharr(gray, cv2.CV_32F, 0, 1)
    xx, yy, xy = (
        cv2.resize(product, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA)
        for product in (dx**2, dy**2, dx * dy)
    )
    strength = np.sqrt(xx + yy)
    is_straight = np.hypot(xx - yy, 2 * xy) > 0.7 * (xx + yy)
    is_static = np.abs(2 * xy) < math.tan(math.radians(2 * 15)) * np.abs(xx - yy)  # Within 15° of an axis.
    total = strength.sum() + 1e-6
    return strength[is_straight & is_static].sum() / total, strength[is_straight & ~is_static].sum() / total


def compute_emotion_traits(lab: FloatArray) -> FloatArray:
    """Return the fraction of pixels for each sign combination of activity, weight and heat (Ou et al., 2004)."""
    lightness, a, b = np.ascontiguousarray(lab.reshape(-1, 3).T)
    hue, chroma = np.arctan2(b, a), np.sqrt(a * a + b * b)
    activity = -2.1 + 0.06 * np.sqrt((lightness - 50) ** 2 + (a - 3) ** 2 + ((b - 17) / 1.4) ** 2)
    weight = -1.8 + 0.04 * (100 - lightness) + 0.45 * np.cos(hue - math.radians(100))
    heat = -0.5 + 0.02 * chroma**1.07 * np.cos(hue - math.radians(50))
    return np.bincount(4 * (activity > 0) + 2 * (weight > 0) + (heat > 0), minlength=len(EMOTION_TRAITS)) / len(hue)


def _compute_colorfulness(rgb: PixelArray) -> float:
    """Return the colorfulness metric of Hasler and Süsstrunk (2003), divided by 150."""
    opponent_channels = cv2.transform(rgb.astype(np.float32), np.array([[1, -1, 0], [0.5, 0.5, -1]]))
    mean, std = cv2.meanStdDev(opponent_channels)
    return float(np.hypot(*std.ravel()) + 0.3 * np.hypot(*mean.ravel())) / 150


def _compute_blur(gray: PixelArray) -> float:
    """Return the fraction of the gradient norm that remains after a box blur, on the worse axis. 1 is fully blurred."""
    x_blurred, y_blurred = cv2.blur(gray, (7, 1)), cv2.blur(gray, (1, 7))
    return max(
        (cv2.norm(x_blurred[:, 1:], x_blurred[:, :-1]) + 1) / (cv2.norm(gray[:, 1:], gray[:, :-1]) + 1),
        (cv2.norm(y_blurred[1:], y_blurred[:-1]) + 1) / (cv2.norm(gray[1:], gray[:-1]) + 1),
    )
