"""The order of a run. Every long step is a job, so repeating the command reuses or resumes each."""

from pathlib import Path
from typing import Any

from pitviper.experiment.folder import REPORT_FILE, RESULTS_FILE, RunFolder
from pitviper.experiment.inputs import Remarks, input_paths, open_real_data, refuse_shared_frames, usual_size
from pitviper.experiment.preflight import check_steps, deciding_settings
from pitviper.experiment.protocols import PRETRAININGS, gather_material, protocol_job, recommended
from pitviper.experiment.report import report_page
from pitviper.experiment.results import Findings, results_of
from pitviper.experiment.study.driver import run_study
from pitviper.experiment.synthesis import Synthesis, validation_frames
from pitviper.experiment.training import side_by_side
from pitviper.jobs import LocalLauncher, SharedLauncher, submit
from pitviper.model import load_model
from pitviper.progress import Progress, Silent
from pitviper.specs.experiment import ExperimentSpec
from pitviper.steps.analyze import analyze_job
from pitviper.steps.evaluate import stored_evaluation


def run_experiment(
    given: ExperimentSpec,
    out: Path,
    progress: Progress | None = None,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    launcher: SharedLauncher | None = None,
) -> dict[str, Any]:
    """Make the models, results.json and report.html in `out`, and return the results.

    The steps run on `launcher`: by default, in `workers` local processes.
    """
    progress = progress or Silent()
    launcher, folder = launcher or LocalLauncher(workers), RunFolder(out)
    remarks = Remarks(progress)

    folder.check_place(input_paths(given))
    data = open_real_data(given, remarks)
    if given.study is not None:
        return run_study(given, data, folder, launcher, remarks, threads=workers, overwrite=overwrite)
    real_frames = [data.real.samples[index] for index in data.drone_pool] if data.real and given.budget else []
    spec = given.resolved(usual_size(real_frames))
    check_steps(spec, bool(real_frames), launcher)
    settings = deciding_settings(spec, data)
    folder.check_settings(settings, overwrite)
    refuse_shared_frames(data, progress)

    with folder.claimed(settings, overwrite):
        spec, material = gather_material(given, data, folder, launcher, remarks)
        protocols = [protocol for protocol in spec.trained_protocols if material.of(protocol)]
        for first in (True, False):
            stage = (protocol for protocol in protocols if (protocol in PRETRAININGS) == first)
            side_by_side(
                {protocol: protocol_job(protocol, spec, material, folder) for protocol in stage}, launcher, progress
            )
        models: dict[str, Path] = {protocol: folder.step(f"train-{protocol}") for protocol in protocols}
        folder.publish(models, recommended(models))

        val, val_source = validation_frames(data, Synthesis(spec, folder, launcher, progress))
        evaluations = {
            name: stored_evaluation(spec.evaluate, val, model, folder.step(f"score-{name}"), progress, workers)
            for name, model in models.items()
        }
        analysis = None
        if (drones := material.budget.drones) is not None:
            job = analyze_job(spec.analyze, {"real": drones, "synthetic": material.synthetic}, folder.step("analysis"))
            analysis = submit(job, launcher, progress, overwrite=True)

        cards = {protocol: load_model(model) for protocol, model in models.items()}
        findings = Findings(spec, material, val, val_source, cards, evaluations, analysis, remarks.lines)
        results = results_of(findings)
        folder.store.write_bytes(REPORT_FILE, report_page(findings, results, folder))
        folder.store.write_json(RESULTS_FILE, results)
    return results
