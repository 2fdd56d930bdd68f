"""Whether a stream's pictures can be described at working size."""

from mfhodg._channels import Pass
from mfhodg.datasets.motion._view_params import MAX_WORKING_PX
from mfhodg.errors import bad_input


def check_fits(name: object, shape: tuple[int, ...], reading: Pass) -> None:
    """Refuse pictures of `shape` (H, W) that cannot hold a single descriptor."""
    side = reading.method.min_side_px
    params = reading.method.recipe.view
    height, width = reading.method.view(shape, depth=reading.stream == "depth").shape
    if max(height, width) > MAX_WORKING_PX and params.side_px(reading.stream):
        cause = f"at working size its pictures are {width}x{height}, over {MAX_WORKING_PX} px"
        raise bad_input(name, cause, "Give pictures that are less narrow, or set view.region")
    if min(height, width) >= side:
        return
    if params.region or params.side_px(reading.stream):
        cause = f"{width}x{height} working pixels of it are looked at, less than a {side} px volume"
        remedy = f"Widen view.region, or train with a larger view.{reading.stream}_side_px"
        raise bad_input(name, cause, remedy)
    cause = f"its {shape[1]}x{shape[0]} pictures are smaller than a {side} px volume"
    raise bad_input(name, cause, f"Enlarge them with the setting motion.min_side_px={side}")
