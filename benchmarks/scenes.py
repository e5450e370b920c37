"""IDF1 and whole-process speed on the reference scenes, with default settings, beside the baseline.

REFERENCE holds scenes/ and tools/. The baseline needs its two models, and a Python with `trackers` installed.
"""

import argparse
import runpy
import sys
import tempfile
from pathlib import Path

from measure import CROSSCAM, cost

DECODE = sys.executable, "-c", "import av, sys; [all(av.open(path).decode(video=0)) for path in sys.argv[1:]]"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path)
    parser.add_argument("--scenes", nargs="+", help="default: all")
    parser.add_argument("--baseline", nargs=2, metavar=("PYTHON", "MODELS_DIR"))
    parser.add_argument("--its-models", action="store_true", help="also run with the baseline's own two models")
    arguments = parser.parse_args()
    tools = arguments.reference / "tools"
    score = runpy.run_path(str(tools / "score.py"))["score"]

    columns = ["scene", "IDF1", "live IDF1", "ids / people", "seconds", "MB", "decoding alone"]
    columns += ["baseline IDF1", "baseline seconds", "speed-up"] * bool(arguments.baseline)
    columns += ["with its models: IDF1", "speed-up"] * arguments.its_models
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for scene in sorted((arguments.reference / "scenes").iterdir()):
        if arguments.scenes and scene.name not in arguments.scenes:
            continue
        videos = sorted(scene.glob("*.mp4"))
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder)
            ours = cost(CROSSCAM, "run", *videos, "--alert", "upper_color=red", "--out", out)
            final, live = score(scene, out / "tracks"), score(scene, out / "live")
            row = [scene.name, final["idf1"], live["idf1"], f"{final['ids_reported']} / {final['people']}"]
            row += [f"{ours.seconds:.1f}", f"{ours.megabytes:.0f}", f"{cost(*DECODE, *videos).seconds:.1f}"]
            if arguments.baseline:
                python, models = arguments.baseline
                theirs = cost(python, tools / "baseline.py", models, out / "baseline", *videos).seconds
                row += [score(scene, out / "baseline")["idf1"], f"{theirs:.1f}", f"{theirs / ours.seconds:.1f}x"]
                if arguments.its_models:
                    own = "--detector", f"{models}/yolox_nano.onnx", "--reid", f"{models}/osnet_x0_25_msmt17.onnx"
                    seconds = cost(
                        CROSSCAM, "run", *videos, *own, "--alert", "upper_color=red", "--out", out / "own"
                    ).seconds
                    row += [score(scene, out / "own/tracks")["idf1"], f"{theirs / seconds:.1f}x"]
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    main()
