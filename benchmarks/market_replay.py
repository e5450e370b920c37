"""Identities in a crowd: Market-1501's 750 test people, in time order, through the real matcher and Redis.

python benchmarks/market_replay.py DATA_DIR REFERENCE_DIR
"""

import csv
import runpy
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from crosscam.identity.ledger import Ledger
from crosscam.runtime.matching import Matching
from crosscam.sightings import Portrait, Sighting, pack
from crosscam.store.connection import connect
from crosscam.store.gallery import Generation
from crosscam.store.site import RunStore
from crosscam_engines.bundle import Bundle
from crosscam_engines.model import CropModel
from crosscam_trainer.data.market import MARKET
from crosscam_trainer.data.people import outputs

VISIT_GAP, FPS = 30, 25


def visits(names, embeddings, clock_file):
    """A sighting for each visit of a person to a camera, with who it truly is and its number of crops."""
    with clock_file.open() as file:
        starts = {(row["camera"], row["sequence"]): float(row["start_seconds"]) for row in csv.DictReader(file)}
    seen = defaultdict(list)
    for index, name in enumerate(names):
        person, place, frame = name.split("_")[:3]
        seen[person, place[1]].append((starts[place[1], place[3]] + int(frame) / FPS, index))
    found = []
    for (person, camera), crops in seen.items():
        crops = np.array(sorted(crops))
        for visit in np.split(crops, np.flatnonzero(np.diff(crops[:, 0]) > VISIT_GAP) + 1):
            start, end, count = float(visit[0, 0]), float(visit[-1, 0]), len(visit)
            box = (1000.0 * len(found), 0, 1000.0 * len(found) + 64, 128)  # the set does not say where people stood
            summed = pack(embeddings[visit[:, 1].astype(int)].sum(0))
            motion, no_attributes, portrait = (box, box, (0, 0)), (b"", 0), Portrait(camera, end, 1, b"")
            sighting = Sighting(camera, len(found), start, end, 1, *motion, 9, summed, count, *no_attributes, portrait)
            found.append((sighting, person, count))
    return sorted(found, key=lambda visit: visit[0].end)


def replay(visits, matching, best_mapping_hits, at_once=1):
    """IDF1 of the final ids and of those first given, and the number of ids."""
    ledger, told = Ledger(), {}
    for start in range(0, len(visits), at_once):
        sightings = [sighting for sighting, _, _ in visits[start : start + at_once]]
        matching.gallery.sightings.publish(sightings)
        ledger.record(matching.step(sightings[-1].end).events)
        told |= {sighting.id: sightings[-1].end for sighting in sightings}
    final, first = Counter(), Counter()
    for sighting, person, crops in visits:
        final[person, ledger.person(sighting.id)] += crops
        first[person, ledger.person(sighting.id, at=told[sighting.id])] += crops
    return *(100 * best_mapping_hits(table) / table.total() for table in (final, first)), len({id for _, id in final})


def test_crops(data):
    return [crop for split in ("query", "gallery") for crop in MARKET.read(data, split).crops if crop.person]


def main(data, reference):
    model, crops = CropModel(Bundle.open(None, "apdr")), test_crops(data)
    found = visits([crop.path.name for crop in crops], outputs(model, crops), reference / "market_clock.csv")
    generation = Generation(model.manifest.fingerprint, pack(model.manifest.calibration.mean_embedding), {})
    hits = runpy.run_path(str(reference / "tools" / "score.py"))["best_mapping_hits"]
    with connect(None) as client:
        started = time.perf_counter()
        store = RunStore(client)
        scores = replay(found, Matching(store, generation, store.transaction), hits)
        print("IDF1 {:.1f}, with the first id given {:.1f}; {} ids".format(*scores))
        print(f"{len(found)} visits in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
