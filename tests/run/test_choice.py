"""The sensitivity curve, and the choice of a model by it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitviper import scoring
from pitviper.boxes import as_boxes
from pitviper.data import UNIDENTIFIED, Sample
from pitviper.detections import Detections
from pitviper.experiment.alarm_results import alarm_verdict
from pitviper.experiment.choice import best_of, outcome_at, passing_outcome, thresholds_to_try
from pitviper.experiment.graph import Scope
from pitviper.experiment.nodes.choosing import Choosing
from pitviper.model import SHIPPED_MODEL
from pitviper.scoring.flights import SENSITIVITIES, score_drone_clip

TARGET = as_boxes([[20, 20, 30, 26]])
NEVER = 2


def frames_of(label, least_sensitivities, sensitivity=0.5):
    """One target at 2 Hz, whose track has these least sensitivities in turn."""
    sample = Sample("", (96, 64), TARGET, (label,), (1,))
    return [
        scoring.TrackedFrame(
            number / 2,
            Detections(TARGET, np.ones(1), ("drone" if least <= sensitivity else UNIDENTIFIED,)),
            [7],
            sample,
            [least],
        )
        for number, least in enumerate(least_sensitivities)
    ]


def alarms_of(drones, birds):
    """Each track is a drone from its given sensitivity on."""
    targets = [*(("drone", least) for least in drones), *(("bird", least) for least in birds)]
    return scoring.summarise_alarms(
        [scoring.score_recording("", frames_of(label, [least] * 4)) for label, least in targets]
    )


falling = st.lists(st.floats(0, 1.3), min_size=4, max_size=8).map(lambda values: sorted(values, reverse=True))


@given(
    st.lists(st.tuples(st.sampled_from(["drone", "bird", "clip"]), falling), max_size=4), st.sampled_from(SENSITIVITIES)
)
def test_one_pass_gives_what_a_pass_at_each_sensitivity_would(targets, sensitivity):
    def alarms_at(setting):
        scorers = {"clip": score_drone_clip}
        return scoring.summarise_alarms(
            [scorers.get(kind, scoring.score_recording)("", frames_of(kind, least, setting)) for kind, least in targets]
        )

    point, rerun = alarms_at(0.5)["curve"][SENSITIVITIES.index(sensitivity)], alarms_at(sensitivity)
    assert point == {key: rerun.get(key, sensitivity) for key in point}


def test_an_unidentified_track_is_tracked_and_is_no_alarm():
    alarms = alarms_of(drones=[NEVER], birds=[NEVER])
    assert [alarms[key] for key in ("flights_alarmed", "flights_tracked", "tracked_share", "false_alarms")] == [
        0,
        1,
        1,
        0,
    ]
    assert score_drone_clip("", frames_of("drone", [NEVER]))["flights"][0]["tracked"]


@pytest.mark.parametrize(
    ("drones", "birds", "sensitivity"),
    [
        pytest.param([0, 0, NEVER], [0.3, NEVER], 0.5, id="fewer false alarms are not sought with sensitivity"),
        pytest.param([0, 0.7, NEVER], [0.6, NEVER], 0.7, id="raised until no flight is lost"),
        pytest.param([0, 0, 0.6], [0.9, 0.9], 0.6, id="raised where that is free"),
        pytest.param([0, 0, 0.8], [0.9, 0.9], 0.5, id="but not far"),
        pytest.param([0, 0, 0.6], [0.55, NEVER], 0.5, id="and not where it is not"),
        pytest.param([0, 0, NEVER], [0.2, 0.4], 0.35, id="lowered only to meet the bar"),
        pytest.param([0, NEVER, NEVER], [NEVER, NEVER], None, id="silence is not bought with a flight"),
        pytest.param([0, 0.7, NEVER], [0.6, 0.6], None, id="nor a flight with more false alarms"),
    ],
)
def test_a_candidate_must_match_the_shipped_model_in_flights_and_false_alarms(drones, birds, sensitivity):
    outcome = passing_outcome({"real": alarms_of(drones, birds)}, {"real": alarms_of([0, 0.4, NEVER], [0.1, NEVER])})
    assert (outcome and outcome.sensitivity) == sensitivity


@pytest.mark.parametrize(
    ("drones", "birds", "passes"), [([0] * 4, [0], True), ([0, 0, 0, NEVER], [], False), ([0] * 4, [0] * 5, False)]
)
def test_quiet_footage_without_a_drone_excuses_no_failure_on_rendered_recordings(drones, birds, passes):
    shipped = {"real": alarms_of([], [0, 0]), "rendered": alarms_of([0] * 4, [])}
    candidate = {"real": alarms_of([], [NEVER, NEVER]), "rendered": alarms_of(drones, birds)}
    assert bool(passing_outcome(candidate, shipped)) is passes


@pytest.mark.parametrize(("late_real", "late_rendered", "sensitivity"), [(0, 2, 0.5), (0, 3, 0.55), (1, 0, 0.55)])
def test_only_a_real_flight_or_clearly_more_rendered_ones_are_worth_more_sensitivity(
    late_real, late_rendered, sensitivity
):
    def drones(late):
        return [0.55] * late + [0] * (40 - late)

    shipped = {"real": alarms_of(drones(0), [0]), "rendered": alarms_of(drones(0), [])}
    candidate = {"real": alarms_of(drones(late_real), [0.55]), "rendered": alarms_of(drones(late_rendered), [])}
    assert passing_outcome(candidate, shipped).sensitivity == sensitivity


def test_a_slow_alarm_does_not_pass():
    def trial(least_sensitivities):
        recording = scoring.score_recording("", frames_of("drone", least_sensitivities))
        return {"real": scoring.summarise_alarms([recording])}

    assert passing_outcome(trial([0.7] * 6 + [0]), trial([0] * 7)).sensitivity == 0.7


@pytest.mark.parametrize(("flights", "false_alarms", "best"), [(5, 2, 1), (5, 8, 0), (4, 0, 0), (6, 12, 1), (6, 13, 0)])
def test_the_preferred_model_gives_way_only_to_a_clearly_quieter_or_a_keener_one(flights, false_alarms, best):
    trials = [{"real": alarms_of([0] * caught, [0] * count)} for caught, count in ((5, 12), (flights, false_alarms))]
    assert best_of([outcome_at(trial, 0.5) for trial in trials]) == best


@pytest.mark.parametrize(("own", "is_descendant", "first"), [(0.45, False, 0.28), (0.1, True, 0.28), (0.1, False, 0.1)])
def test_no_threshold_is_above_the_shipped_one(own, is_descendant, first):
    assert thresholds_to_try(own, 0.28, is_descendant=is_descendant) == pytest.approx([first, 0.75 * first])


@pytest.mark.parametrize(("drones", "birds", "tries"), [([NEVER], [], 2), ([0], [0] * 3, 1), ([0], [], 1)])
def test_a_lower_threshold_is_tried_for_missed_flights_and_not_for_false_alarms(drones, birds, tries, monkeypatch):
    monkeypatch.setattr(Choosing, "_trial", lambda *_: {"real": alarms_of(drones, birds)})
    choosing = Choosing(Scope(), "recommended", (), None, None, None, has_boxes=False, box_style=None)
    tried = choosing._tries(None, "some", {"some": SHIPPED_MODEL}, {"real": alarms_of([0], [])})
    assert len(list(tried)) == tries


@pytest.mark.parametrize(("drones", "birds"), [([NEVER], []), ([0], [0] * 3)])
def test_the_box_style_is_kept_when_the_taught_classifier_fails(drones, birds, monkeypatch):
    bar, taught = {"real": alarms_of([0], [])}, {"real": alarms_of(drones, birds)}
    monkeypatch.setattr(Choosing, "_trial", lambda _, __, candidate, ___: taught if candidate.is_taught else bar)
    choosing = Choosing(Scope(), "recommended", (), "a classifier", None, None, has_boxes=True, box_style=None)
    tried = list(choosing._tries(None, "box-style", {"box-style": SHIPPED_MODEL}, bar))
    assert [(entry.is_taught, entry.passes) for entry in tried] == [(True, False), (False, True)]
    assert tried[0].threshold == tried[1].threshold


@pytest.mark.parametrize(("shift", "sensitivity"), [(0, None), (0.05, 0.55)])
def test_sensitivity_is_raised_only_for_a_model_that_is_quieter_further_up(shift, sensitivity):
    """No bird alarms at 0.55 with either model, so that alone cannot tell them apart."""
    birds = [0.59, 0.64, 0.69]
    shipped = {"real": alarms_of([0], birds)}
    outcome = passing_outcome({"real": alarms_of([0.55], [least + shift for least in birds])}, shipped)
    assert (outcome and outcome.sensitivity) == sensitivity


def test_sensitivity_is_not_lowered_for_false_alarms_that_the_shipped_model_has_too():
    shipped = {"real": alarms_of([0], [0]), "rendered": alarms_of([0], [])}
    candidate = {"real": alarms_of([0], [0.5]), "rendered": alarms_of([0], [])}
    assert passing_outcome(candidate, shipped).sensitivity == 0.5


@pytest.mark.parametrize(("pieces", "passes"), [(2, True), (3, False)])
def test_one_more_false_track_in_a_recording_that_alarms_anyway_is_put_down_to_chance(pieces, passes):
    bird = frames_of("bird", [0] * 4)

    def trial(track_ids):
        frames = [frame._replace(track_ids=[track_id]) for frame, track_id in zip(bird, track_ids, strict=True)]
        return {"real": scoring.summarise_alarms([scoring.score_recording("", frames)])}

    assert bool(passing_outcome(trial([1, 2, pieces, pieces]), trial([1] * 4))) is passes


@pytest.mark.parametrize(("drones", "birds", "warns"), [([0], [], False), ([NEVER], [], True), ([0], [0, 0], True)])
def test_the_verdict_warns_where_val_contradicts_the_choice(drones, birds, warns):
    comparison = {"source": "val", "recommended": alarms_of(drones, birds), "shipped": alarms_of([0], [0])}
    assert ("does worse" in alarm_verdict([comparison])[-1]) is warns
