"""What each kind of evidence adds: IDF1, final and live, of the same sightings matched without it.

The replay takes four visits at a step here. The last row adds attributes, which the matcher does not use, by
appending their probabilities to the embeddings.

python benchmarks/evidence.py DATA_DIR REFERENCE_DIR
"""

import heapq
import runpy
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import market_replay
import numpy as np
from msgspec.structs import replace

from crosscam.camera.camera import Camera
from crosscam.camera.observer import Observer
from crosscam.identity import clustering, evidence, links, styles
from crosscam.identity.ledger import Ledger
from crosscam.output.spool import Spool
from crosscam.output.tracks import TrackLog
from crosscam.runtime.matching import Matching
from crosscam.runtime.pipeline import MATCH_SECONDS
from crosscam.sightings import pack, unpack
from crosscam.site.settings import Site
from crosscam.store.connection import connect
from crosscam.store.gallery import Generation
from crosscam.store.site import RunStore
from crosscam.video.frames import worth_detecting
from crosscam.video.opening import open_source
from crosscam_engines.models import Models
from crosscam_trainer.data.people import outputs

SCENES, ATTRIBUTE_SCALE = ("terrace-4cam", "terrace-2cam", "pets-split", "pets"), 0.2
WITHOUT = {
    "all": None,
    "without the cameras' styles": (styles, "PRIOR_PEOPLE", 1e9, evidence, "STYLE_LIKENESS", 0),
    "without way and time": (links.Links, "log_odds", lambda *_: -4),
    "with time, but no learned links": (links.Links, "learn", lambda *_: None),
    "without crowding": (evidence, "PER_CROWDING", 0),
    "without the likest view": (evidence, "VIEW_DISCOUNT", 2),
    "without continuation": (evidence, "PATH_BONUS", 0),
    "without the floor": (clustering, "FLOOR_WORTH", 0),
    "with attributes": None,
}


def watch(scene, models):
    cameras = {video: Camera.using(video.stem, models, Site({})) for video in sorted(scene.glob("*.mp4"))}
    by_name = {video.stem: camera for video, camera in cameras.items()}
    observers = {name: Observer(models.detector, models.reid.manifest.output_size) for name in by_name}
    sources = (worth_detecting(open_source(video.stem, str(video)).frames()) for video in cameras)
    frames = [
        (one.camera, by_name[one.camera].follow(seen))
        for one in heapq.merge(*sources, key=lambda one: one.time)
        if (seen := observers[one.camera].observe(one))
    ]
    return frames, [sighting for camera in cameras.values() for sighting in camera.pause()]


def match(scene, frames, last, matching, score, changed):
    ledger, waiting, matched_at = Ledger(), [], 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        logs = {camera: TrackLog(camera, ledger, Spool(folder)) for camera in dict(frames)}
        for camera, (seen, tracklets, sightings) in frames:
            if seen.time >= matched_at + MATCH_SECONDS:
                matching.gallery.sightings.publish(map(changed, waiting))
                ledger.record(matching.step(seen.time).events)
                waiting, matched_at = [], seen.time
            waiting += sightings
            logs[camera].add(seen, tracklets)
        matching.gallery.sightings.publish(map(changed, waiting + last))
        ledger.record(matching.step(seen.time, last=True).events)
        for ids in ("tracks", "live"):
            (folder / ids).mkdir()
        for camera, log in logs.items():
            log.write(folder / f"tracks/{camera}.txt", folder / f"live/{camera}.txt")
        return [score(scene, folder / ids)["idf1"] for ids in ("tracks", "live")]


def main(data, reference):
    models, crops, tools = (
        Models.load(),
        market_replay.test_crops(data),
        runpy.run_path(str(reference / "tools/score.py")),
    )
    scenes = {scene: watch(scene, models) for scene in (reference / "scenes" / name for name in SCENES)}
    looks, attributes = outputs(models.reid, crops), outputs(models.attributes, crops)
    plain, usual = Generation.of(models.reid.manifest, models.attributes.manifest), attributes.mean(0)

    def with_attributes(seen):
        own = unpack(seen.attributes) / seen.described - usual if seen.described else 0 * usual
        return replace(seen, embedding=seen.embedding + pack(ATTRIBUTE_SCALE * seen.weight * own))

    print("| evidence |", " | ".join(SCENES), "| Market replay |\n" + "|---" * 6 + "|")
    with connect(None) as client:
        for title, changes in WITHOUT.items():
            generation, changed, embeddings = plain, lambda seen: seen, looks
            if title == "with attributes":
                generation, changed = replace(plain, prior=plain.prior + pack(0 * usual)), with_attributes
                embeddings = np.hstack([looks, ATTRIBUTE_SCALE * (attributes - usual)])
            with ExitStack() as stack:
                for start in range(0, len(changes or ()), 3):
                    stack.enter_context(patch.object(*changes[start : start + 3]))

                def matching(generation):
                    store = stack.enter_context(closing(RunStore(client)))
                    return Matching(store, generation, store.transaction)

                cells = [
                    match(scene, *seen, matching(generation), tools["score"], changed) for scene, seen in scenes.items()
                ]
                visits = market_replay.visits(
                    [crop.path.name for crop in crops], embeddings, reference / "market_clock.csv"
                )
                cells.append(
                    market_replay.replay(
                        visits, matching(replace(generation, vocabulary={})), tools["best_mapping_hits"], 4
                    )
                )
            print(f"| {title} |", " | ".join(f"{cell[0]:.1f} / {cell[1]:.1f}" for cell in cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
