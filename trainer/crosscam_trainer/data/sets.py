"""The sets of people that `--set` chooses from."""

from pathlib import Path

from crosscam_trainer.data.market import DUKE, MARKET
from crosscam_trainer.data.own import read_own
from crosscam_trainer.data.people import DataSet, Split
from crosscam_trainer.data.peta import read_half, read_peta


def read_set(name: str, data: Path, split: Split, seed: int = 0) -> DataSet:
    match name:
        case "market+peta" if split == "train":
            market, peta = MARKET.read(data, split), read_peta(data)
            return DataSet(market.crops + peta.crops, peta.vocabulary, market.titles + peta.titles)
        case "market" | "market+peta":
            return MARKET.read(data, split)
        case "duke":
            return DUKE.read(data, split)
        case "peta":
            return read_half(data, split, seed)
        case "3dpes":
            return read_half(data, split, seed, ("3DPeS",))
        case "own":
            return read_own(data)
    raise ValueError(name)
