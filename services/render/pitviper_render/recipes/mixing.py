"""Which recipes and profiles a dataset draws its scenes from."""

from pitviper.specs.profile import Profile
from pitviper.specs.render import Mix, RenderSpec
from pitviper_render.camera.settings import RARE_EFFECTS
from pitviper_render.labels import LEAST_SPAN_PX
from pitviper_render.recipes.paper import paper_profile

#: What the user chose to put in the sky holds for every frame; only what calibration narrows is widened.
_CHOSEN = {"drones", "airframes", "birds", "airplanes", "helicopters"}
#: In greys a kelvin: a sky that spans one kelvin then nearly fills the grey scale.
_HIGH_GAIN = 200


def recipe_shares(spec: RenderSpec) -> list[tuple[float, str, Profile]]:
    if spec.recipe == "radiometric":
        return [(1, "radiometric", spec.profile)]
    if spec.recipe == "paper":
        return [(1, "paper", paper_profile(spec.profile))]
    return mixed_shares(spec.profile, spec.mix)


def mixed_shares(profile: Profile, mix: Mix) -> list[tuple[float, str, Profile]]:
    own = elsewhere = anywhere = profile
    if own.calibration_frames:
        usual = _any_camera(own)
        elsewhere, anywhere = _further_off(_in_other_scenes(own, usual)), _further_off(usual)
    shares = [
        (mix.profile, "radiometric", own),
        (mix.other_scenes, "radiometric", elsewhere),
        (mix.other_cameras, "radiometric", anywhere),
        (mix.paper, "paper", anywhere),
    ]
    total = sum(odds for odds, _, _ in shares)
    return [(odds / total, recipe, variant) for odds, recipe, variant in shares]


def _any_camera(fitted: Profile) -> Profile:
    # The labels' scatter makes frames more like the real ones, but would teach a detector nothing.
    boxes = {**fitted.boxes.model_dump(), "scatter": 0}
    chosen = {"targets": fitted.targets.model_dump(include=_CHOSEN), **fitted.model_dump(include={"motion", "clutter"})}
    return Profile().changed("profile", {**chosen, "boxes": boxes})


def _in_other_scenes(fitted: Profile, usual: Profile) -> Profile:
    """The fitted camera, and the sizes that its lens gives, before the default range of scenes."""
    camera = fitted.camera
    changes = {
        **camera.model_dump(),
        **{name: max(getattr(usual.camera, name), getattr(camera, name)) for name in RARE_EFFECTS},
        # Warm land holds the gain down, so the fit says only that it can be this high. Under an empty sky it rises.
        "max_gain_grey_per_k": [camera.max_gain_grey_per_k.low, max(camera.max_gain_grey_per_k.high, _HIGH_GAIN)],
        # Frames show noise only relative to their scene's contrast.
        "noise_mk": [max(0.4 * camera.noise_mk.low, 1), camera.noise_mk.high],
    }
    sizes = fitted.targets.model_dump(include={"size_px", "typical_size_px"})
    return usual.changed("profile", {"camera": changes, "targets": sizes})


def _further_off(profile: Profile) -> Profile:
    """Most drones at twice the range, and the nearest as near as before.

    Flights are filmed where the drone shows well, but a detector is wanted as soon as it shows at all.
    """
    sizes_px, typical_px = profile.targets.size_px, profile.targets.typical_size_px
    low_px, typical_px = (max(px / 2, min(px, LEAST_SPAN_PX)) for px in (sizes_px.low, typical_px))
    return profile.changed("profile", {"targets": {"size_px": [low_px, sizes_px.high], "typical_size_px": typical_px}})
