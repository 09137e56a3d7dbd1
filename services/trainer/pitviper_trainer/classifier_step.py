"""The train-classifier job."""

from pitviper.data import DRONE
from pitviper.errors import InputError
from pitviper.jobs import ShardContext, Step
from pitviper.jobs.shard import Summary
from pitviper.model import CLASSIFIER_WEIGHTS_FILE, ClassifierCard, ClassifierStage, load_model, read_model_file
from pitviper.specs.classifier import ClassifierTraining
from pitviper.steps.train_classifier import hand_on_detector
from pitviper.tracklets import TRACK_CLASSES, LabelledTracklet
from pitviper.tracklets.files import read_tracks


def train_classifier(context: ShardContext[ClassifierTraining]) -> Summary:
    # The same worker exports, where PyTorch may be absent.
    from pitviper_trainer.classifier import classifier_files, fit_classifier

    job, model = context.job, context.job.input("model").path
    tracks, replay = _known_tracks(context, "tracks"), _known_tracks(context, "replay")
    are_drones = {track.labels == (DRONE,) for track in (*tracks, *replay)}
    if len(are_drones) == 1:
        raise InputError(
            f"{'all' if True in are_drones else 'none'} of the tracks are drones, so the classifier would learn to "
            "call everything the same; add rendered tracks with --replay"
        )
    parent = load_model(model).classifier
    init = read_model_file(model, CLASSIFIER_WEIGHTS_FILE) if parent else None
    context.say(f"training the classifier on {len(tracks):,} tracks, with {len(replay):,} replayed")
    weights = fit_classifier(tracks, replay, init, context.spec, context.advance)
    for name, content in classifier_files(weights).items():
        context.write_bytes(name, content)

    real = [track for track in (*tracks, *replay) if not track.is_synthetic]
    recordings = {track.recording for track in real}
    stage = ClassifierStage(
        job=job.id,
        steps=context.spec.steps,
        real_tracks=len(real),
        real_recordings=len(recordings),
        synthetic_tracks=len(tracks) + len(replay) - len(real),
    )
    parent = parent or ClassifierCard(threshold=0, lineage=())
    card = ClassifierCard(
        threshold=parent.threshold,
        lineage=(*parent.lineage, stage),
        recordings=tuple(sorted(recordings.union(parent.recordings))),
    )
    return hand_on_detector(context, model) | {"classifier": card.model_dump(mode="json")}


def _known_tracks(context: ShardContext[ClassifierTraining], role: str) -> list[LabelledTracklet]:
    """A track that may be anything teaches nothing."""
    tracks = (track for source in context.job.all_inputs(role) for track in read_tracks(source.path))
    return [track for track in tracks if len(track.labels) < len(TRACK_CLASSES)]


TRAIN_CLASSIFIER = Step(ClassifierTraining, train_classifier)
