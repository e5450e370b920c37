"""Search among many stored people, over HTTP through a real `crosscam serve`: latency, and recall against exact search.

The people are those of crowd.py. One in a thousand wears orange, and was seen on a camera of their own.

python benchmarks/search.py DATA_DIR [PEOPLE]
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from crowd import Crowd

from crosscam.photos import PhotoReader
from crosscam.store.connection import client_of
from crosscam.store.server import private_server
from crosscam.store.site import SiteStore
from crosscam_engines.images import encode_jpeg, resize

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import Service
from support import WEST_EAST, read_pictures, wait_until

REQUESTS = 100


def main(data, people=100_000):
    crowd, reader = Crowd(data), PhotoReader.load(None, None)
    with tempfile.TemporaryDirectory() as folder, private_server() as url:
        looks, rare = crowd.store(SiteStore(client_of(url, 60), "site"), people, index=False)
        with closing(Service(Path(folder), {"name": "site", "cameras": {}}, "--redis", url)) as service:
            wait_until(lambda: service.items("search"))

            def timed(title, ask, exact=None, requests=REQUESTS):
                ask(0)
                seconds, recalls = [], []
                for number in range(requests):
                    started = time.perf_counter()
                    reply = ask(number).raise_for_status()
                    seconds.append(time.perf_counter() - started)
                    if exact:
                        recalls.append(len({hit["id"] for hit in reply.json()["items"]} & {*exact(number)}) / 10)
                median, p95 = 1000 * np.percentile(seconds, [50, 95])
                print(
                    f"| {title} | {median:.0f} | {p95:.0f} | {f'{np.mean(recalls):.3f}' if exact else ''} |", flush=True
                )

            def get(path="search", **query):
                return lambda _: service.http.get(
                    f"/api/{path}", params=query | {"limit": 10} if path == "search" else query
                )

            def photo(jpegs, **query):
                return lambda n: service.http.post(
                    "/api/search", params=query | {"limit": 10}, files={"image": jpegs[n % len(jpegs)]}
                )

            def exact(among):
                ids = 1 + np.flatnonzero(among)
                cosines = looks[among] @ np.array([reader.look_in(jpeg) for jpeg in crowd.jpegs[:REQUESTS]]).T
                return lambda n: ids[np.argsort(-cosines[:, n])[:10]].tolist()

            print(f"| search among {people:,} | median ms | p95 ms | recall@10 |\n|---|---|---|---|")
            timed("attributes", get(filter="upper_color=red backpack=yes"))
            timed(
                "five attributes, camera and time",
                get(
                    filter="upper_color!=red lower_color=black|blue hat=no bag=no gender=male",
                    camera="2",
                    since=time.time() - 3 * 86400,
                ),
            )
            timed("photo", photo(crowd.jpegs), exact(np.ones(people, bool)))
            timed("photo, 0.1% pass the filter", photo(crowd.jpegs, filter="upper_color=orange"), exact(rare))
            timed("photo, 0.1% on the camera", photo(crowd.jpegs, camera="rare"), exact(rare))
            timed("more like a person", get(like=7))
            frame = read_pictures(WEST_EAST[1])[40]
            timed("photo of a whole frame", photo([encode_jpeg(frame)]), requests=20)
            timed(
                "photo of 12 megapixels",
                photo([encode_jpeg(cv2.resize(resize(frame, 264, 352), (4000, 3000)))]),
                requests=5,
            )
            timed("counts of everything", get("counts"), requests=5)
            (api,) = service.processes("ServeReplica:site:api")
            print(f"The API holds {api.memory_full_info().uss / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
