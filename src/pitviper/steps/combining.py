"""Putting a model together from a detector and a classifier that were trained apart."""

from pathlib import Path

from pitviper.identification.evidence import SENSITIVITY_SPAN
from pitviper.jobs import InProcessLauncher, Input, Job, ShardContext, Step, submit
from pitviper.jobs.shard import Summary
from pitviper.model import CLASSIFIER_FILES, load_model, read_model_file
from pitviper.specs.tracking import TrackSpec
from pitviper.specs.tracks import CombineSpec
from pitviper.steps.train_classifier import hand_on_detector


def combine(spec: CombineSpec, detector: Path, classifier: Path, output: Path) -> Path:
    """Write the detector of one model and the classifier of another as a model, in place of any that is there."""

    def work(context: ShardContext[CombineSpec]) -> Summary:
        fields = hand_on_detector(context, detector) | {"threshold": spec.threshold, "classifier": None}
        if card := load_model(classifier).classifier:
            for name in CLASSIFIER_FILES:
                context.write_bytes(name, read_model_file(classifier, name))
            threshold = card.threshold + (TrackSpec().sensitivity - spec.sensitivity) * SENSITIVITY_SPAN
            card = card.with_flags(threshold=threshold, recordings=sorted({*card.recordings, *spec.recordings}))
            fields["classifier"] = card.model_dump(mode="json")
        return fields

    inputs = (Input.of_model("detector", detector), Input.of_model("classifier", classifier), Input.of_card(classifier))
    submit(Job(spec, output, inputs), InProcessLauncher(Step(CombineSpec, work)), overwrite=True)
    return output
