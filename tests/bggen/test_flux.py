import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from pitviper.data import open_dataset
from pitviper.errors import InputError, PitviperError
from pitviper.jobs import InProcessLauncher, Step, submit
from pitviper.specs.backgrounds import FluxBackgroundsSpec
from pitviper.steps.backgrounds import flux_backgrounds_job
from pitviper_bggen.flux import false_colour, networks
from pitviper_bggen.flux.step import finish_flux, flux_shard
from pitviper_bggen.photos import screening
from tests.bggen import tiny_models
from tests.bggen.helpers import landscape, photo_folder

LAUNCHER = InProcessLauncher(Step(FluxBackgroundsSpec, flux_shard, finish_flux))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: getattr(tiny_models, f"save_{name}")(folder / name) for name in ("florence", "flux1", "klein")}


@pytest.fixture
def make(models, tmp_path):
    photos = photo_folder(tmp_path / "photos", 3)

    def make(out="out", generator=models["flux1"], captioner=models["florence"], **settings):
        settings = {"count": 2, "width": 128, "height": 64, "steps": 1, **settings}
        spec = FluxBackgroundsSpec(captioner=str(captioner), generator=str(generator), **settings)
        return submit(flux_backgrounds_job(spec, photos, tmp_path / out), LAUNCHER)

    return make


def test_the_command_runs_both_networks(cli, models, tmp_path):
    photos = photo_folder(tmp_path / "photos", 2)
    (photos / "credits.json").write_text('{"0.jpg": "mine", "1.jpg": "mine"}')
    result = cli(
        *("backgrounds", "--photos", photos, "--flux", "--count", 2, "--size", "128x64", "--steps", 1, "--json"),
        *(
            "--captioner",
            models["florence"],
            "--generator",
            models["klein"],
            "--keep-rejected",
            "--out",
            tmp_path / "o",
        ),
    )
    assert json.loads(result.stdout)["images"] == 2
    made = open_dataset(tmp_path / "o")
    assert (made.pixels(0).shape, made.pixels(0).dtype, made.labelled) == ((64, 128), np.uint8, False)
    assert {sample.meta["photo"] for sample in made.samples} == {"0.jpg", "1.jpg"}
    assert (made.samples[0].meta["source"], made.samples[0].meta["credit"]) == ("flux", "mine")
    assert str(models["klein"]) not in (tmp_path / "o" / "manifest.json").read_text()


def check_painter(folder):
    painter = networks.Painter(folder, FluxBackgroundsSpec(width=128, height=64, steps=1))
    first = painter.paint("a field", 1)
    assert first.shape == (64, 128, 3)
    assert np.array_equal(painter.paint("a field", 1), first)
    assert not np.array_equal(painter.paint("a field", 2), first)
    assert not np.array_equal(painter.paint("thermal clouds " * 200, 1), first)


@pytest.mark.parametrize("family", ["flux1", "klein"])
def test_a_picture_follows_from_its_prompt_and_seed(models, family):
    check_painter(models[family])


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["flux1", "klein"])
def test_both_networks_run_on_a_gpu(models, make, family):
    torch.cuda.reset_peak_memory_stats()
    resting = torch.cuda.memory_allocated()
    check_painter(models[family])
    assert torch.cuda.max_memory_allocated() > resting
    assert make(generator=models[family], keep_rejected=True)["images"] == 2


def test_florences_boxes_are_read_as_shares_of_the_photo(models, monkeypatch):
    captioner = networks.Captioner(models["florence"])
    answer = ["</s>", "<s>", "person", "<loc_100>", "<loc_100>", "<loc_600>", "<loc_600>", "</s>"]
    # Florence's own tokenizer puts no spaces between tokens, as the tiny one does.
    monkeypatch.setattr(type(captioner._processor), "batch_decode", lambda *_, **__: ["".join(answer)])
    _, (thing,) = captioner.describe(landscape(0)[0])
    assert thing == ("person", pytest.approx(0.25, abs=0.01))


def test_random_pictures_are_all_rejected_and_can_be_looked_at(make, tmp_path):
    with pytest.raises(PitviperError, match=r"no background was accepted \(pictures that look like visible light: 4"):
        make(attempts=2)
    assert len(list((tmp_path / "out" / "rejected").iterdir())) == 4
    with pytest.raises(InputError, match="unfinished"):
        open_dataset(tmp_path / "out")


def test_rejected_photos_and_pictures_are_counted_and_replaced(make, monkeypatch, tmp_path):
    scenes = iter([("a man", [screening.Detection("person", 0.2)]), ("a field", []), ("a hill", [])])
    heat = np.repeat(np.linspace(20, 200, 64).astype(int)[:, None], 128, axis=1)
    thermal = false_colour.palette_rgb("ironbow")[heat].astype(np.uint8)
    pictures, prompts = iter([landscape(0, (128, 64))[0], thermal, thermal[::-1], thermal]), []
    monkeypatch.setattr(networks.Captioner, "describe", lambda *_: next(scenes))
    monkeypatch.setattr(networks.Painter, "paint", lambda _, prompt, seed: prompts.append(prompt) or next(pictures))
    manifest = make(prompt="Infrared:")
    assert prompts == ["Infrared: a field", "Infrared: a hill"] * 2
    assert {reason: group["count"] for reason, group in manifest["left_out"].items()} == {
        screening.PEOPLE: 1,
        false_colour.VISIBLE: 1,
        false_colour.HOT_SKY: 1,
    }
    assert np.abs(open_dataset(tmp_path / "out").pixels(1) - heat).max() <= 4


def test_an_interrupted_shard_resumes_without_painting_anything_twice(make, monkeypatch):
    whole = make("whole", count=3, keep_rejected=True)
    paint, seeds = networks.Painter.paint, []

    def interrupted_once(painter, prompt, seed):
        seeds.append(seed)
        if len(seeds) == 3:
            raise KeyboardInterrupt
        return paint(painter, prompt, seed)

    monkeypatch.setattr(networks.Painter, "paint", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        make(count=3, keep_rejected=True)
    monkeypatch.setattr(networks, "Captioner", None)
    assert make(count=3, keep_rejected=True)["files"] == whole["files"]
    assert seeds[3:] == [seeds[2]]


def test_a_model_of_the_wrong_kind_is_named(make, models):
    with pytest.raises(InputError, match="klein: not a Florence-2"):
        make(captioner=models["klein"])
    with pytest.raises(InputError, match="florence: not a FLUX"):
        make(generator=models["florence"])


def test_missing_weights_are_never_replaced_by_random_ones(models, tmp_path):
    file = shutil.copytree(models["florence"], tmp_path / "copy") / "model.safetensors"
    save_file({f"other.{key}": value for key, value in load_file(file).items()}, file, {"format": "pt"})
    with pytest.raises(InputError, match="not in the layout"):
        networks.Captioner(file.parent)


@pytest.mark.parametrize("part", ["transformer", "text_encoder"])
def test_damaged_weights_give_one_line(models, tmp_path, part):
    (file,) = (shutil.copytree(models["flux1"], tmp_path / "copy") / part).glob("*.safetensors")
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match=r"copy: cannot be loaded \(.*models pull"):
        networks.Painter(tmp_path / "copy", FluxBackgroundsSpec())
