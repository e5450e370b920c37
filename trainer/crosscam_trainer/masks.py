"""`masks`: where APDR looks for each attribute."""

from collections.abc import Sequence
from pathlib import Path

import torch
from matplotlib.figure import Figure

from crosscam_engines.bundle import Bundle
from crosscam_engines.errors import CrosscamError
from crosscam_engines.images import stack_resized
from crosscam_engines.nets.apdr import Apdr
from crosscam_engines.nets.stored import load_net
from crosscam_trainer.data.people import need_image

MAX_CROPS = 32


@torch.no_grad()
def draw_masks(crops: Sequence[Path], location: Path | None, out: Path) -> None:
    """A row for each crop, and a column for each mask."""
    if len(crops) > MAX_CROPS or out.suffix.lower() != ".png":
        raise CrosscamError(f"give at most {MAX_CROPS} crops, and an --out that ends in .png")
    net = load_net(bundle := Bundle.open(location, "apdr"))
    assert isinstance(net, Apdr)
    images = stack_resized([need_image(path) for path in crops], net.settings.height, net.settings.width)
    masks = net.features(torch.from_numpy(images)).masks.numpy()
    owners = dict(zip(bundle.manifest.vocabulary, net.settings.mask_of_attribute, strict=True))

    figure = Figure(figsize=(1.2 * masks.shape[1], 2.3 * len(crops) + 0.6), layout="constrained")
    grid = figure.subplots(*masks.shape[:2], squeeze=False)
    for image, row, row_masks in zip(images, grid, masks, strict=True):
        for axes, mask in zip(row, row_masks, strict=True):
            extent = axes.imshow(image).get_extent()
            axes.imshow(mask, extent=extent, cmap="inferno", alpha=0.55, vmin=0, interpolation="bilinear")
            axes.set_axis_off()
    for index, axes in enumerate(grid[0]):
        axes.set_title("\n".join(name for name, mask in owners.items() if mask == index), fontsize=9)
    figure.savefig(out)
