"""What can be said of a site. The msgpack forms are part of the Redis format."""

from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta

from crosscam_engines.vocabulary import Vocabulary

MAX_CAMERAS, MAX_RULES, MAX_SHAPES, MAX_CORNERS = 256, 1000, 50, 100

Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Label = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]{1,60}\Z")]
Labels = Annotated[list[Label], Meta(max_length=MAX_CAMERAS)]
Point: TypeAlias = tuple[Share, Share]  # of the picture's width and height, from its top left
Polygon = Annotated[list[Point], Meta(min_length=3, max_length=MAX_CORNERS)]
Line: TypeAlias = tuple[Point, Point]
Row: TypeAlias = tuple[float, float, float]
Homography: TypeAlias = tuple[Row, Row, Row]
Sink: TypeAlias = Literal["webhook", "mqtt", "stream"]
SINKS: tuple[Sink, ...] = ("webhook", "mqtt", "stream")


class CameraSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    source: Annotated[str, Meta(min_length=1, pattern=r"\A[^\x00]*\Z")]
    fps: Annotated[float, Meta(ge=0.001, le=1000)] | None = None
    ground: Homography | str | None = None  # a file's name is replaced by its numbers when the settings are read
    start: Seconds | None = None  # of a recording: since 1970, or from the start of the run
    zones: Annotated[dict[Label, Polygon], Meta(max_length=MAX_SHAPES)] = {}
    lines: Annotated[dict[Label, Line], Meta(max_length=MAX_SHAPES)] = {}
    masks: Annotated[list[Polygon], Meta(max_length=MAX_SHAPES)] = []
    loop: bool = False

    @property
    def homography(self) -> Homography | None:
        """Release 0.1.0 stored the name of a file that it never read."""
        return None if isinstance(self.ground, str) else self.ground

    @property
    def feed(self) -> object:
        """What decides the frames. The rest can change while the camera stays connected."""
        return self.source, self.fps, self.masks, self.loop


class Conditions(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    when: str | None = None
    confidence: Share | None = None
    cameras: Labels = []
    zones: Labels = []
    dwell: Seconds | None = None
    line: Label | None = None
    direction: Literal["in", "out"] | None = None
    schedule: Annotated[list[Label], Meta(max_length=MAX_SHAPES)] = []
    after: Label | None = None
    within: Seconds | None = None
    person: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    photo: bytes | None = None
    likeness: Share | None = None


class RuleSettings(Conditions, frozen=True):
    cooldown: Annotated[float, Meta(ge=1, le=1e10)] | None = None
    webhook: Annotated[str, Meta(pattern="^https?://")] | None = None
    secret: Annotated[str, Meta(min_length=1)] | None = None
    mqtt: Annotated[str, Meta(pattern="^mqtts?://")] | None = None
    stream: Annotated[str, Meta(pattern="^(rediss?|unix)://")] | None = None

    @property
    def conditions(self) -> Conditions:
        return Conditions(**{name: getattr(self, name) for name in Conditions.__struct_fields__})

    @property
    def sinks(self) -> dict[Sink, str]:
        return {sink: address for sink in SINKS if (address := getattr(self, sink))}


class LinkSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    between: tuple[Label, Label]
    overlap: bool | None = None
    seconds: tuple[Seconds, Seconds] | None = None  # the least that the way takes, and the most that it usually does


class Site(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cameras: dict[str, CameraSettings]
    alerts: dict[str, RuleSettings] = {}
    redis: str | None = None
    name: str | None = None
    retention_days: float = 7
    time_zone: str | None = None  # or else the machine's
    links: list[LinkSettings] = []
    without_attributes: list[str] = []
    store_crops: bool = True

    @property
    def retention(self) -> float:
        return 86400 * self.retention_days

    def shown(self, vocabulary: Vocabulary) -> Vocabulary:
        return {name: values for name, values in vocabulary.items() if name not in self.without_attributes}
