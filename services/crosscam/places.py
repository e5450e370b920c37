"""Who is in a zone, and who crosses a line. Both go by where the feet are."""

from collections.abc import Iterator, Mapping, Sequence

import cv2
import numpy as np

from crosscam.identity.visits import Visit
from crosscam.sightings import Sighting
from crosscam.site.settings import Line, Point

CLEAR_OF_LINE = 0.08  # body heights; feet that are nearer are on neither side
LONGEST_HIDING = 3.0  # seconds; after that, someone who is on the other side may have gone round


def stays(sighting: Sighting, zones: Mapping[str, Sequence[Point]], since: float) -> Iterator[Visit]:
    """One with no length for each moment after `since`."""
    for name, corners in zones.items():
        outline = np.array(corners, np.float32)
        for time, x, y, _ in sighting.path.tolist():
            if time > since and cv2.pointPolygonTest(outline, (x, y), False) >= 0:
                yield Visit(time, time, name)


def crossings(tracklets: Sequence[Sighting], line: Line) -> list[tuple[float, str]]:
    """When one person's tracklets on one camera cross. "in" is to the right of someone who walks along the line."""
    width, height = tracklets[-1].size
    path = np.concatenate([tracklet.path for tracklet in tracklets]) * (1, width, height, height)
    if not len(path):
        return []
    path = path[np.argsort(path[:, 0])]
    start, end = np.multiply(line, (width, height))
    length = np.linalg.norm(end - start)
    dx, dy = (end - start) / length
    along, across = ((path[:, 1:3] - start) @ [[dx, -dy], [dy, dx]]).T
    stretch = np.cumsum(np.diff(path[:, 0], prepend=-np.inf) > LONGEST_HIDING)
    clear = np.flatnonzero(abs(across) > CLEAR_OF_LINE * path[:, 3])
    found = []
    for turn in np.flatnonzero(np.diff(across[clear] > 0)):
        a, b = clear[turn : turn + 2]
        where = along[a] + (along[b] - along[a]) * across[a] / (across[a] - across[b])
        if stretch[a] == stretch[b] and 0 <= where <= length:
            found.append((float(path[b, 0]), "in" if across[b] > 0 else "out"))
    return found
