"""Turns everyday photos into what a mounted camera sees: small, upright people who hide one another."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from crosscam_engines.arrays import Bools, Boxes, Image, area
from crosscam_engines.images import resize
from crosscam_trainer.data.augment import degrade, relight
from crosscam_trainer.data.photos import Photo

MIN_HEIGHT, MIN_VISIBLE = 12, 0.25


class Mosaics:
    def __init__(self, photos: Sequence[Photo], cutouts: Sequence[Image]) -> None:
        self.photos, self.cutouts = photos, cutouts
        weights = np.array([1 + min(_upright(photo.boxes).sum(), 4) for photo in photos])
        self.chances = weights / weights.sum()

    def sample(self, rng: np.random.Generator, side: int) -> tuple[Image, Boxes, Bools]:
        """A picture, its boxes, and which of them show enough to count. The others are neither right nor wrong."""
        xs, ys = ([0, int(side * rng.uniform(0.35, 0.65)), side] if rng.random() < p else [0, side] for p in (0.7, 0.4))
        canvas = np.empty((side, side, 3), np.uint8)
        boxes, visible = [], []
        for top, bottom in pairwise(ys):
            for left, right in pairwise(xs):
                canvas[top:bottom, left:right], whole = self._tile(rng, bottom - top, right - left, side)
                cut = whole.clip(0, [right - left, bottom - top] * 2)
                boxes += list(cut + [left, top] * 2)
                visible += list(area(cut) / np.maximum(area(whole), 1))
        if self.cutouts and rng.random() < 0.65:
            self._paste_crowd(rng, canvas, boxes, visible)
        if boxes and rng.random() < 0.4:
            self._paste_obstacle(rng, canvas, boxes[rng.integers(len(boxes))])
        if rng.random() < 0.5:
            canvas = degrade(canvas, rng, smallest=0.6)
        found, shares = np.array(boxes, np.float32).reshape(-1, 4), np.array(visible)
        counted = (shares > MIN_VISIBLE) & (found[:, 3] - found[:, 1] > MIN_HEIGHT)
        present = area(found) > 0
        return relight(canvas, rng, 1), found[present], counted[present]

    def _tile(self, rng: np.random.Generator, height: int, width: int, side: int) -> tuple[Image, Boxes]:
        photo = self.photos[rng.choice(len(self.photos), p=self.chances)]
        size, window = np.array(photo.image.shape[1::-1]), np.array([width, height])
        scale, focus = rng.uniform(0.3, 1), size * rng.random(2)
        if len(photo.boxes) and rng.random() < 0.85:
            box = photo.boxes[rng.integers(len(photo.boxes))]
            wanted = np.exp(rng.uniform(np.log(32), np.log(1.1 * side)))
            scale, focus = min(wanted / max(box[3] - box[1], 1), 1.5), (box[:2] + box[2:]) / 2
        scale = max(scale, 0.8 * (window / size).max())
        scaled = np.round(size * scale * [rng.uniform(0.8, 1.15), 1]).astype(int)
        image, boxes = resize(photo.image, scaled[1], scaled[0]), photo.boxes * np.tile(scaled / size, 2)
        spare = scaled - window
        corner = focus * scaled / size - window * rng.uniform(0.2, 0.8, 2)
        corner = corner.clip(np.minimum(spare, 0), np.maximum(spare, 0)).round()
        warp = np.column_stack([np.eye(2), -corner])
        image = cv2.warpAffine(image, warp, (width, height), flags=cv2.INTER_NEAREST, borderValue=(114, 114, 114))
        boxes = boxes - np.tile(corner, 2)
        if rng.random() < 0.5:
            image, boxes = image[:, ::-1], boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
        return image, boxes

    def _paste_crowd(self, rng: np.random.Generator, canvas: Image, boxes: list[Boxes], visible: list[float]) -> None:
        """Groups of cut-out people, far ones first. Lowers `visible` for whoever they hide."""
        figures, side = [], len(canvas)
        for _ in range(rng.integers(1, 3)):
            height = np.exp(rng.uniform(np.log(28), np.log(0.75 * side)))
            x, y = side * rng.random(), rng.uniform(0.8 * height, side + 0.2 * height)
            for _ in range(rng.integers(1, 4)):
                nearer = rng.normal(0, 0.13)
                figures.append((y + nearer * height, x + rng.normal(0, 0.22 * height), height * (1 + nearer / 2)))
        uncovered = [np.ones(canvas.shape[:2], np.float32) for _ in boxes]
        for feet, x, height in sorted(figures):
            colours, alpha = self._figure(rng, int(height))
            corner = np.array([x - alpha.shape[1] / 2, feet - height]).round()
            warp = np.column_stack([np.eye(2), corner])
            colours, placed = (
                cv2.warpAffine(layer, warp, canvas.shape[1::-1], flags=cv2.INTER_NEAREST) for layer in (colours, alpha)
            )
            canvas[:] = cv2.blendLinear(colours, canvas, placed, 1 - placed)
            for mask in uncovered:
                mask *= 1 - placed
            uncovered.append(np.ones_like(placed))
            boxes.append(np.concatenate([corner, corner + alpha.shape[::-1]]).clip(0, side))
            visible.append(placed.sum() / alpha.sum())
        for index, (box, mask) in enumerate(zip(boxes, uncovered, strict=True)):
            left, top, right, bottom = box.astype(int)
            visible[index] *= mask[top:bottom, left:right].sum() / max((right - left) * (bottom - top), 1)

    def _paste_obstacle(self, rng: np.random.Generator, canvas: Image, box: Boxes) -> None:
        """A pole, sign or counter in front of someone, whose box stays whole."""
        sides = box[2:] - box[:2]
        size = sides * [(0.2, 1.5), (1.1, 0.3), (1.5, 0.25)][rng.integers(3)] * rng.uniform(0.6, 1.2, 2)
        corner = box[:2] + sides * rng.random(2) - size / 2
        left, top, right, bottom = np.concatenate([corner, corner + size]).clip(0, len(canvas)).astype(int)
        if right > left and bottom > top:
            scrap = self.photos[int(rng.integers(len(self.photos)))].image[:48, :48]
            canvas[top:bottom, left:right] = resize(scrap, bottom - top, right - left)

    def _figure(self, rng: np.random.Generator, height: int) -> tuple[Image, Image]:
        cutout = self.cutouts[int(rng.integers(len(self.cutouts)))]
        width = max(round(height * cutout.shape[1] / cutout.shape[0] * rng.uniform(0.85, 1.25)), 4)
        cutout = np.ascontiguousarray(resize(cutout, height, width)[:, :: rng.choice([-1, 1])])
        colours, neck = cutout[..., :3].astype(np.float32), height // 7
        # A few hundred people stand in for everyone: give them other clothes, often dark ones.
        for clothes in (colours[neck : height // 2], colours[height // 2 :]):
            clothes[:] = clothes[..., rng.permutation(3)] * min(rng.uniform(0.2, 1.5), 1.1)
        return relight(colours.clip(0, 255).astype(np.uint8), rng, 1), cutout[..., 3].astype(np.float32) / 255


def _upright(boxes: Boxes) -> Bools:
    return boxes[:, 3] - boxes[:, 1] > 2 * (boxes[:, 2] - boxes[:, 0])
