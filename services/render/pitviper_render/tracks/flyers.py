"""Drones, birds and aircraft as the subjects of tracks."""

import math
from dataclasses import replace

import numpy as np

from pitviper.arrays import Floats
from pitviper.specs.profile import TargetProfile
from pitviper_render.distributions import happens, log_between, log_triangular, log_uniform, uniform, weighted_index
from pitviper_render.physics import radiance_per_k, through_air
from pitviper_render.recipes.weather import airframe_radiance
from pitviper_render.scene.flight import Flight, attitude, wing_phase, world_to_camera
from pitviper_render.scene.flight_plans import sample_flight
from pitviper_render.scene.sampling import UserMeshes, sample_drone, sample_rise_k
from pitviper_render.targets.airframe import Airframe
from pitviper_render.targets.catalogue import AIRFRAME_NAMES, airframe
from pitviper_render.tracks.point_models import PointModel, point_model
from pitviper_render.tracks.subject import Subject, wander
from pitviper_render.tracks.view import TrackView, at

#: Every class has the same range of spans. A patch shrinks whatever is larger, and shows no more.
_LARGEST_SPAN_PX = 56.0
#: Most real tracks are dots. What is warm shows well below a pixel's width, and then creeps across the picture.
_DOT_SHARE, _BIRD_DOT_SHARE, _DOT_SPAN_PX = 0.4, 0.55, (0.6, 3.5)
#: How far the camera looks up at the sky: at the least, most often, and at the most.
_PITCH_DEG = (0.7, 6, 70)
#: Some views show nothing but land, so fewer targets need be placed before it.
_CHOSEN_LAND_SHARE = 0.7
#: A track is any stretch of a flight, up to this far from its middle.
_MOST_OFFSET_S = 4.0
_FLOCK_SHARE, _LARGEST_IN_FLOCK_PX = 0.2, 12
#: A detector seldom follows what is colder than the land behind it.
_COLD_SHARE = 0.15
#: Real aircraft mostly show their whole hull. In these, no exhaust far outshines the fuselage, which is part 1.
_SHIELDED_SHARE = 0.7


def sample_flyer(
    rng: np.random.Generator, label: str, view: TrackView, times_s: Floats, user_meshes: UserMeshes
) -> Subject:
    targets = view.profile.targets
    if label == "drone":
        kind = sample_drone(rng, targets, user_meshes)
    else:
        # The larger kinds show from further off, and so are tracked more often.
        kinds = [airframe(name) for name in AIRFRAME_NAMES[label]]
        kind = kinds[weighted_index(rng, [other.span_m**0.7 for other in kinds])]
    span_px = _sample_span_px(rng, targets, label)
    place_xy = view.sample_place_xy(rng, happens(rng, _CHOSEN_LAND_SHARE * targets.clutter_share))
    is_low = view.is_sky is not None and view.is_land_at(place_xy[None])[0]
    pitch_deg = 2 - log_between(rng, 1, 25) if is_low else log_triangular(rng, *_PITCH_DEG)
    to_camera = world_to_camera(math.radians(pitch_deg))

    flight_s = times_s - times_s.mean() + rng.uniform(-1, 1) * _MOST_OFFSET_S
    flight = sample_flight(rng, kind, view.profile.motion, np.abs(flight_s).max())
    flown_m = flight.offset_m(flight_s) @ to_camera.T
    flown_m -= flown_m[len(flown_m) // 2]
    # Where it would come very near, it is seen from further off through a longer lens.
    range_m = max(kind.span_m * view.scene.focal_px / span_px, 2.5 * np.abs(flown_m).max())
    positions_m = flown_m + np.array([0, 0, range_m])
    px_per_m = span_px / kind.span_m * range_m / positions_m[:, 2]

    model = point_model(kind, span_px)
    radiances = _sample_radiances(rng, kind, view, range_m, pitch_deg, float(at(view.radiance, place_xy[None])[0]))
    body_to_sight = _lines_of_sight(positions_m) @ to_camera @ attitude(kind, flight, flight_s)
    offsets_xy, areas_px2, part_ids = _posed(model, kind, flight, flight_s, body_to_sight, px_per_m)
    # A detector's box goes about what is bright, and not about the airframe's middle.
    weights = areas_px2 * (part_ids > 0)
    weights /= weights.sum(axis=1, keepdims=True)
    middle_xy = np.einsum("tn,tnx->tx", weights, offsets_xy).mean(axis=0)
    offsets_xy -= middle_xy
    sizes_wh = np.sqrt(14 * np.einsum("tn,tnx->tx", weights, offsets_xy**2))
    members = [(offsets_xy, areas_px2, radiances[part_ids] * areas_px2)]

    in_flock = label == "bird" and span_px < _LARGEST_IN_FLOCK_PX and happens(rng, _FLOCK_SHARE)
    for _ in range(rng.integers(1, 4) * in_flock):
        beat = replace(flight.wing_beat, start=rng.random(), rate_hz=flight.wing_beat.rate_hz * rng.uniform(0.9, 1.1))
        posed = _posed(model, kind, replace(flight, wing_beat=beat), flight_s, body_to_sight, px_per_m)
        apart_xy = span_px * (rng.normal(0, [3.5, 2]) + 0.8 * wander(rng, times_s, 0.05, 0.4))
        members.append((posed[0] + apart_xy[:, None].astype(np.float32), posed[1], radiances[posed[2]] * posed[1]))
    offsets_xy, areas_px2, intensities = (np.hstack(arrays) for arrays in zip(*members, strict=True))

    # Turbulent air makes whatever is far twinkle and tremble.
    twinkle = np.exp(log_between(rng, 0.003, 0.05) * wander(rng, times_s, 0.5, 12, axes=1)).astype(np.float32)
    tremble_xy = log_between(rng, 0.003, 0.08) * wander(rng, times_s, 0.5, 12)
    path_xy = place_xy + positions_m[:, :2] * px_per_m[:, None] + tremble_xy
    spacing_px = model.spacing_m * span_px / kind.span_m
    return Subject(path_xy, sizes_wh, offsets_xy, twinkle * areas_px2, twinkle * intensities, 0.4 * spacing_px)


def _sample_span_px(rng: np.random.Generator, targets: TargetProfile, label: str) -> float:
    if happens(rng, _BIRD_DOT_SHARE if label == "bird" else _DOT_SHARE):
        return log_between(rng, *_DOT_SPAN_PX)
    high_px = min(_LARGEST_SPAN_PX, targets.size_px.high)
    return log_triangular(rng, min(targets.size_px.low, high_px / 2), 1.5 * targets.typical_size_px, high_px)


def _sample_radiances(
    rng: np.random.Generator, kind: Airframe, view: TrackView, range_m: float, pitch_deg: float, behind: float
) -> Floats:
    """At the lens, by part id. Id 0 is for rotor blades, which the airflow keeps at air temperature."""
    targets, weather = view.profile.targets, view.weather
    leaving = airframe_radiance(kind, sample_rise_k(rng, kind, targets), uniform(rng, targets.evenness), weather)
    facing_up = (1 - 0.8 * math.sin(math.radians(pitch_deg))) / 2
    arriving = through_air(leaving @ [1 - facing_up, facing_up], weather.transmitted(range_m), weather.air_radiance)
    radiances = np.concatenate([[weather.air_radiance], arriving])
    if not happens(rng, _COLD_SHARE):
        radiances += max(behind + rng.uniform(-1, 4) * radiance_per_k() - radiances.min(), 0)
    rises = radiances - behind
    if kind.label in ("airplane", "helicopter") and happens(rng, _SHIELDED_SHARE):
        rises = np.minimum(rises, np.abs(rises[1]) * log_between(rng, 1, 3))
    return (behind + log_uniform(rng, targets.contrast) * rises).astype(np.float32)


def _lines_of_sight(positions_m: Floats) -> Floats:
    """[T, 3, 3]: from the camera's axes to those of one that has turned to the target."""
    ahead = positions_m / np.linalg.norm(positions_m, axis=1, keepdims=True)
    right = np.cross([0, 1, 0], ahead)
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    return np.stack([right, np.cross(ahead, right), ahead], axis=1)


def _posed(
    model: PointModel, kind: Airframe, flight: Flight, flight_s: Floats, body_to_sight: Floats, px_per_m: Floats
) -> tuple[Floats, Floats, Floats]:
    """Its points' offsets, areas and part ids in each frame."""
    phases = wing_phase(kind, flight, flight_s)
    body_to_px = (body_to_sight[:, :2] * px_per_m[:, None, None]).astype(np.float32)
    areas_px2 = model.shown_m2(phases, -body_to_sight[:, 2]) * (px_per_m**2).astype(np.float32)[:, None]
    return model.points_m[phases] @ body_to_px.transpose(0, 2, 1), areas_px2, model.part_ids[phases]
