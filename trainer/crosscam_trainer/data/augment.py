"""What another camera would make of the same person."""

import cv2
import numpy as np

from crosscam_engines.arrays import Image

LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]


def relight(image: Image, rng: np.random.Generator, strength: float) -> Image:
    """Another exposure, contrast, white balance and saturation."""
    gamma, gain, saturation = np.exp(rng.normal(0, strength * np.array([0.22, 0.2, 0.25])))
    cast, haze = np.exp(rng.normal(0, 0.05 * strength, 3)), rng.normal(0, 0.05 * strength)
    curve = 255 * (haze + (1 - haze) * LEVELS**gamma * gain * cast)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    return cv2.transform(cv2.LUT(image, curve.clip(0, 255).astype(np.uint8)[:, None]), mix)


def sunlit(image: Image, rng: np.random.Generator) -> Image:
    """Hard light from one side, in which the shade turns black and the highlights white."""
    height, width = image.shape[:2]
    shade = cv2.resize(np.exp(rng.normal(0, 0.2, (3, 2))).astype(np.float32), (width, height))[..., None]
    contrast, middle = rng.uniform(1, 2), image.mean() * rng.uniform(0.6, 1.1)
    lit: Image = ((image * shade - middle) * contrast + middle).clip(0, 255).astype(np.uint8)
    return lit


def erase(crop: Image, other: Image, rng: np.random.Generator) -> Image:
    """A patch of one colour, or of another crop, so that no one detail is enough to know a person by."""
    sides = np.array(crop.shape[:2])
    height, width = (sides * rng.uniform((0.15, 0.3), (0.5, 0.9))).astype(int)
    (top, left), (y, x) = rng.integers(sides - (height, width), size=(2, 2))
    patch, crop = other[y : y + height, x : x + width], crop.copy()
    crop[top : top + height, left : left + width] = patch if rng.random() < 0.5 else patch.mean((0, 1))
    return crop


def degrade(image: Image, rng: np.random.Generator, smallest: float) -> Image:
    """Fewer pixels and heavier compression."""
    height, width = image.shape[:2]
    scale = rng.uniform(smallest, 1)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
    decoded = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    assert decoded is not None
    return cv2.resize(decoded, (width, height))


def reframe(crop: Image, rng: np.random.Generator) -> Image:
    """Another detector's box, mirrored half of the time. Those of the data sets are looser than ours."""
    height, width = crop.shape[:2]
    zoom = np.array([rng.uniform(0.92, 1.4) * rng.choice([-1, 1]), rng.uniform(0.94, 1.14)])
    centre = np.array([width, height]) / 2
    shift = centre * (1 - zoom) + rng.normal(0, [0.05 * width, 0.025 * height])
    warp = np.column_stack([np.diag(zoom), shift])
    return cv2.warpAffine(crop, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


def occlude(crop: Image, other: Image, rng: np.random.Generator) -> Image:
    """Part of someone else's crop, pushed in from a side or from below."""
    height, width = crop.shape[:2]
    crop, across, up = crop.copy(), int(width * rng.uniform(0.2, 0.4)), int(height * rng.uniform(0.15, 0.35))
    match rng.integers(3):
        case 0:
            crop[up:, :across] = other[:-up, width // 2 : width // 2 + across]
        case 1:
            crop[up:, -across:] = other[:-up, width // 2 - across : width // 2]
        case _:
            crop[-up:] = other[:up]
    return crop


def invent(top: Image, bottom: Image, rng: np.random.Generator) -> Image:
    """Someone new: one person's upper half on another's lower half, each in other colours half of the time."""
    height = len(top)
    neck, waist = height // 6, int(height * rng.uniform(0.45, 0.58))
    crop = np.concatenate([top[:waist], bottom[waist:]])
    for clothes in (crop[neck:waist], crop[waist:]):
        if rng.random() < 0.5:
            clothes[:] = cv2.convertScaleAbs(clothes[..., rng.permutation(3)], alpha=rng.uniform(0.5, 1.1))
    return crop


def vary_crops(crops: Image, rng: np.random.Generator, light: float, occluded: float, harsh: float = 0) -> Image:
    """`harsh` is the chance of a patch being erased, and twice that of hard sunlight. Both hide attributes."""
    varied = np.empty_like(crops)
    for index, crop in enumerate(crops):
        crop = reframe(crop, rng)
        if rng.random() < occluded:
            crop = occlude(crop, crops[rng.integers(len(crops))], rng)
        elif rng.random() < harsh:
            crop = erase(crop, crops[rng.integers(len(crops))], rng)
        if rng.random() < harsh / 2:
            crop = sunlit(crop, rng)
        if rng.random() < 0.35:
            crop = degrade(crop, rng, smallest=0.35)
        varied[index] = relight(crop, rng, light) if rng.random() < 0.8 else crop
    return varied
