"""Outputs are reused by their step's `version`, so a step whose output changes must get a new one."""

import re
import tomllib

import pytest
import yaml

from pitviper import __version__
from tests.released.outputs import OUTPUTS
from tests.released.pinning import PINS, fault, job_specs, output_of, read_pin


def test_every_step_has_a_pin():
    pinned = {path.stem for path in PINS.glob("*.json")}
    advice = "give each step an output in tests/released/outputs.py, and run: python -m tests.released.pinning STEP"
    assert job_specs().keys() == OUTPUTS.keys() == pinned, advice


@pytest.mark.parametrize("step", OUTPUTS)
def test_the_same_version_gives_the_same_output(samples, step):
    if advice := fault(step, read_pin(step), output_of(step)):
        pytest.fail(advice, pytrace=False)


def test_a_changed_output_and_a_stale_pin_each_say_what_to_do():
    step = "render-render"
    version = job_specs()[step].version
    pin = {"version": version, "output": {"mean": 100.0}}
    assert fault(step, pin, {"mean": 100.001}) is None
    assert f"RenderSpec.version to {version + 1}" in fault(step, pin, {"mean": 101.0})
    assert f"pinning {step}" in fault(step, {**pin, "version": version - 1}, {"mean": 100.0})


def test_the_version_number_is_the_same_everywhere():
    root = PINS.parents[2]
    chart = yaml.safe_load((root / "deploy/helm/pitviper/Chart.yaml").read_text())
    manifests = (root / "deploy/k8s/pitviper.yaml").read_text()
    numbers = {
        tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"],
        chart["version"],
        chart["appVersion"],
        *re.findall(r"image: \S+/pitviper-\w+:(\S+)", manifests),
    }
    assert numbers == {__version__}
