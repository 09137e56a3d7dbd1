import json
import re
import shutil
from dataclasses import replace
from functools import reduce
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import InProcessLauncher, Step, submit
from pitviper.report.analysis import METRIC_TITLES, analysis_section, number
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.specs.profile import Profile
from pitviper.steps.analyze import by_name
from pitviper.store import FolderStore
from pitviper_analyzer.analysis import ANALYZE
from pitviper_analyzer.metrics.gaps import LEVERS
from pitviper_analyzer.metrics.measuring import METRICS
from tests.analyzer import reference
from tests.analyzer.helpers import analyze, job_for, scenes, write_coco

SMALL = {"frame_px": 56, "sweep_px": (28, 56), "kdd_subsets": 50}
ODD_NAME = "_<script>$\\frac$ {{1+1}} \"&' 鳥"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(markup))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return [
        write_coco(root / "real", scenes(60)),
        write_coco(root / "alike", scenes(110, seed=1)),
        write_coco(root / ODD_NAME, scenes(60, seed=2, sky=130, noise=1), stem='"><svg onload=x>'),
    ]


@pytest.fixture(scope="module")
def out(folders, tiny_dinov2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis")
    analyze(folders, folder, embedder=str(tiny_dinov2), frame_sample=55, **SMALL)
    return folder


@pytest.fixture(scope="module")
def analysis(out):
    return json.loads((out / "analysis.json").read_text())


def test_the_pixel_level_over_shards_equals_a_plain_computation(analysis):
    ours = analysis["datasets"][ODD_NAME]
    frames, real = list(scenes(60, seed=2, sky=130, noise=1)), list(scenes(60))
    for level, measure in (
        ("frame", reference.frame_metrics),
        ("crop", lambda frame: reference.crop_metrics(frame, (20, 12, 44, 32))),
    ):
        rows, real_rows = ([measure(frame) for frame in each] for each in (frames, real))
        for metric in rows[0]:
            values, others = ([row[metric] for row in each] for each in (rows, real_rows))
            expected = (np.median(values), stats.iqr(values), stats.ttest_ind(values, others)[0] * (2 / 60) ** 0.5)
            assert [ours[level][metric][key] for key in ("median", "iqr", "cohens_d")] == pytest.approx(expected)
    assert ours["frame"]["emd"]["value"] == pytest.approx(stats.wasserstein_distance(np.ravel(frames), np.ravel(real)))


def test_the_feature_level_tells_alike_from_different_and_names_its_source(analysis):
    real, alike, different = analysis["datasets"].values()
    for level, sizes, matched in (("frame", [55, 55, 55], 55), ("crop", [60, 110, 60], 60)):
        assert abs(alike[level]["kdd"]["value"]) < 0.1 * different[level]["kdd"]["value"]
        assert [each[level]["kdd"]["n"] for each in (real, alike, different)] == sizes
        assert {each[level]["vendi"]["n"] for each in (real, alike, different)} == {matched}
        assert {alike[level][metric]["embedder"] for metric in ("kdd", "vendi")} == {"tiny-dinov2"}
    assert [each["n"] for each in alike["crop"]["vendi"]["matched"]] == [100, 50, 20]
    assert [each["size_px"] for each in different["sweep"]] == [28, 56]
    assert different["sweep"][1]["kdd"]["value"] == pytest.approx(different["crop"]["kdd"]["value"], rel=1e-4)


def test_the_report_opens_with_the_gaps(analysis, out):
    assert {gap["dataset"] for gap in analysis["gaps"]} == {ODD_NAME}
    sizes = [abs(gap["cohens_d"]) for gap in analysis["gaps"]]
    assert sizes == sorted(sizes, reverse=True)
    (smooth,) = (gap for gap in analysis["gaps"] if (gap["level"], gap["metric"]) == ("frame", "glcm_homogeneity"))
    assert (smooth["change"], smooth["setting"]) == ("raise", "camera.noise_mk")
    page = Page((out / "report.html").read_text())
    assert page.text.index(f"Frames in {ODD_NAME} are smoother than in real") < page.text.index("Pixel level")
    for part in ("Table 4", "Table 5", "Table 6", "Table 7", *(f"Figure {each}" for each in (3, 4, 6, 7, 8, 9))):
        assert part in page.text
    sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"]
    assert len(sources) == 6 * len(sizes) + 6
    assert all(source.startswith("data:image/png") for source in sources)


def test_names_stay_text(analysis, out):
    for markup in ((out / "report.html").read_text(), analysis_section(analysis, FolderStore(out))):
        page = Page(markup)
        assert ODD_NAME in page.text
        assert '"><svg onload=x>' in page.text
        assert not {tag for tag, _ in page.tags} & {"script", "svg"}
        assert not any("onload" in attributes for _, attributes in page.tags)


def test_every_metric_has_a_title_and_a_setting_that_exists():
    for level, metrics in METRICS.items():
        assert tuple(LEVERS[level]) == metrics
        assert set(metrics) <= METRIC_TITLES.keys()
        for lever in LEVERS[level].values():
            assert reduce(getattr, lever.setting.split("."), Profile()) is not None


@pytest.fixture(scope="module")
def poor(tmp_path_factory):
    root = tmp_path_factory.mktemp("poor")
    write_coco(root / "one", scenes(1))
    write_coco(root / "flat", [np.full((48, 64), 90, np.uint8)] * 55)
    write_coco(root / "black", [np.zeros((48, 64), np.uint8)] * 3)
    write_coco(root / "birds", scenes(12), label="bird")
    write_coco(root / "tiny", scenes(12), box=(30, 20, 4, 3))
    write_coco(root / "dots", [np.full((1, 1), grey, np.uint8) for grey in (3, 9)], box=None)
    shutil.copytree(root / "tiny" / "images", root / "bare")
    return root


def check_reasons(analysis, out):
    for dataset in analysis["datasets"].values():
        for entry in (*dataset["frame"].values(), *dataset["crop"].values()):
            missing = any(entry.get(key, 0) is None for key in ("median", "iqr", "cohens_d", "value"))
            assert missing == bool(entry.get("reason"))
    text = Page((out / "report.html").read_text()).text
    assert "not available: " in text
    assert not re.search(r"\b(nan|NaN|None|inf)\b", text)


def test_poor_sets_give_reasons(folders, poor, tiny_dinov2, tmp_path):
    analysis = analyze([folders[0], *sorted(poor.iterdir())], tmp_path, embedder=str(tiny_dinov2), **SMALL)
    check_reasons(analysis, tmp_path)
    for name, level, metric, key, reason in [
        ("one", "frame", "htv", "cohens_d", "one value"),
        ("one", "frame", "htv", "iqr", "one value"),
        ("one", "frame", "vendi", "value", "1, where 10 are needed"),
        ("tiny", "frame", "kdd", "value", "12, where 50 are needed"),
        ("tiny", "crop", "glcm_entropy", "median", "under the floor"),
        ("tiny", "crop", "emd", "value", "under the floor"),
        ("flat", "frame", "glcm_correlation", "median", "flat"),
        ("flat", "crop", "sobel_variance", "median", "flat"),
        ("flat", "frame", "kdd", "value", "repeats one picture"),
        ("black", "crop", "weber_contrast", "median", "black surroundings"),
        ("birds", "crop", "kdd", "value", "no drone boxes, only bird"),
        ("bare", "crop", "htv", "median", "no labels"),
        ("dots", "frame", "glcm_entropy", "median", "one pixel wide"),
        ("dots", "crop", "vendi", "value", "no boxes"),
    ]:
        entry = analysis["datasets"][name][level][metric]
        assert entry[key] is None
        assert reason in entry["reason"]
    assert analysis["datasets"]["tiny"]["crops_under_floor"] == 12
    assert analysis["datasets"]["tiny"]["crop"]["weber_contrast"]["n"] == 12


@pytest.mark.parametrize(("name", "reason"), [("flat", "vary in neither"), ("dots", None)])
def test_a_poor_reference_gives_reasons(poor, tiny_dinov2, tmp_path, name, reason):
    analysis = analyze([poor / name, poor / "black"], tmp_path, embedder=str(tiny_dinov2), **SMALL)
    check_reasons(analysis, tmp_path)
    assert analysis["gaps"] == []
    assert "not available" in analysis["verdicts"][0]["sentence"]
    assert analysis["datasets"][name]["frame"]["kdd"]["value"] is None
    entry = analysis["datasets"]["black"]["crop"]["mean_luminance"]
    assert (reason or "in the reference, there are no boxes") in entry["reason"]


def test_folders_of_one_name_are_told_apart(tmp_path):
    paths = [write_coco(tmp_path / each, scenes(1)) for each in ("a/x/day", "b/x/day", "c/day", "night")]
    named = by_name([open_dataset(each) for each in (*paths, tmp_path / "c" / ".." / "night")])
    assert {name: each.location.resolve() for name, each in named.items()} == dict(
        zip(["a/x/day", "b/x/day", "c/day", "night"], paths, strict=True)
    )


def test_a_stopped_job_resumes_to_the_same_files(folders, tmp_path):
    done = []

    def work(task):
        done.append(task.shard)
        if done == [0, 1]:
            raise KeyboardInterrupt
        return ANALYZE.work(task)

    job = replace(job_for(folders[:1], tmp_path / "stopped", features=False), shards=3)
    launcher = InProcessLauncher(Step(AnalyzeSpec, work, ANALYZE.finish))
    with pytest.raises(KeyboardInterrupt):
        submit(job, launcher)
    assert not (job.store.root / "analysis.json").exists()
    assert submit(job, launcher) == submit(replace(job, folder=tmp_path / "whole"), InProcessLauncher(ANALYZE))
    assert done == [0, 1, 1, 2]


def test_a_wrong_embedder_does_not_block_its_correction(folders, tiny_dinov2, tmp_path):
    with pytest.raises(InputError, match="not a folder, and could not be downloaded"):
        analyze(folders[:1], tmp_path, embedder="./no/such/folder")
    assert analyze(folders[:1], tmp_path, embedder=str(tiny_dinov2), **SMALL)["embedder"]["name"] == "tiny-dinov2"


def test_the_identity_has_the_embedders_content_and_not_its_place(folders, tiny_dinov2, tmp_path):
    moved = shutil.copytree(tiny_dinov2, tmp_path / tiny_dinov2.name)
    first = job_for(folders, tmp_path, embedder=str(tiny_dinov2)).id
    assert job_for(folders, tmp_path, embedder=str(moved)).id == first
    (moved / "model.safetensors").write_bytes(b"other weights")
    assert job_for(folders, tmp_path, embedder=str(moved)).id != first


def test_the_command_needs_no_torch_for_the_pixel_level(cli, folders, tmp_path, without_torch):
    arguments = ("analyze", folders[2], "--reference", folders[0], "--pixels-only", "--out", tmp_path)
    printed = json.loads(cli(*arguments, "--json", env=without_torch).stdout)
    assert printed == json.loads((tmp_path / "analysis.json").read_text())
    assert printed["datasets"]["real"]["frame"]["kdd"] == {
        "value": None,
        "reason": "only the pixel level was asked for",
    }
    again = cli(*arguments)
    assert "already done" in again.stderr
    assert "are smoother than in real" in again.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--frame-px", 100], "multiple of 14"), (["--pixels-only", "--embedder", "x"], "--embedder")],
)
def test_bad_flags(cli, folders, tmp_path, flags, message):
    assert message in cli("analyze", folders[0], "--reference", folders[0], "--out", tmp_path, *flags, code=2).stderr


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (-1e-9, "0"), (0.03162, "0.0316"), (-9.786, "-9.79"), (27148.1, "27,148")]
)
def test_numbers(value, text):
    assert number(value) == text
