"""Tiny data sets in the layout of the real ones."""

import cv2
import numpy as np
from scipy.io import savemat

from crosscam_trainer.data.market import DUKE, FOLDERS, MARKET
from crosscam_trainer.data.peta import PROTOCOL_SETS, TRAINING_SETS


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content) if isinstance(content, str) else cv2.imwrite(str(path), content)


def clothes(person):
    return cv2.resize(np.random.default_rng(person).integers(256, size=(4, 2, 3), dtype=np.uint8), (64, 128))


def write_sets(root):
    for layout, ending in ((MARKET, "s1_000001_00.jpg"), (DUKE, "_f0000001.jpg")):
        for folder in FOLDERS.values():
            for person, camera in np.ndindex(4, 2):
                put(root / layout.folder / folder / f"000{person + 1}_c{camera + 1}{ending}", clothes(person))
            put(root / layout.folder / folder / "Thumbs.db", "")
        table = {field: [1, 2, 1, 2] for field, _ in layout.fields.values()}
        table |= {"upred": [2, 1, 1, 1], "upblue": [1, 2, 2, 1], "downblack": [2] * 4}
        table["image_index"] = np.array(["0001", "0002", "0003", "0004"], object)
        name = f"{layout.name}_attribute"
        savemat(root / f"{name}.mat", {name: {"train": table, "test": dict(reversed(table.items()))}})

    for name in {*TRAINING_SETS, *PROTOCOL_SETS}:
        folder, lines = root / "PETA_dataset" / name / "archive", ["99 hairLong"]
        for person, view in np.ndindex(4, 2):
            file = f"{person}{view}.png" if name == "CUHK" else f"{person}_{view + 1}.png"
            put(folder / file, clothes(10 + person))
            tags = "upperBodyGrey upperBodyOrange personalLess30 carryingOther"
            lines.append(f"{file if name == 'CUHK' else person} {tags}")
        put(folder / "Label.txt", "\r\n".join(lines))

    photo, mask = np.zeros((2, 240, 320, 3), np.uint8)
    photo[20:220, 130:190], mask[20:220, 130:190] = 200, 1
    put(root / "PennFudanPed/PNGImages/a.png", photo)
    put(root / "PennFudanPed/PedMasks/a_mask.png", mask)
    for folder in ("voc", "Capston2-11/train", "Capston2-11/valid", "Capston2-11/test"):
        put(root / folder / "images/a.jpg", photo)
        put(root / folder / "labels/a.txt", "2 0.5 0.5 0.19 0.83\n")
    return root
