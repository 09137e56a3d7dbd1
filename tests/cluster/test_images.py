"""What goes into the images. scripts/prove-images.sh builds and runs four."""

import re
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.cluster import images
from tests.cluster.chart import CHART, ROOT, containers, pods, rendered
from tests.cluster.images import pins

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PINS = sorted(images.PINS.glob("*.txt"))


def requirements(extra):
    for requirement in map(Requirement, PROJECT["optional-dependencies"][extra]):
        if requirement.name == "pitviper":
            yield from (inner for name in requirement.extras for inner in requirements(name))
        elif requirement.marker is None or requirement.marker.evaluate({"python_version": "3.11"}):
            yield requirement


def make_images(*settings):
    command = ["make", "--no-print-directory", "images", "BUILDER=echo", *settings]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("path", PINS, ids=lambda path: path.stem)
def test_an_image_pins_its_whole_extra_at_the_tested_versions(path):
    own = dict(pins(path))
    assert pins(path) <= pins(ROOT / "constraints.txt"), "run `make constraints`"
    for wanted in (*map(Requirement, PROJECT["dependencies"]), *requirements(path.stem)):
        if not wanted.name.startswith("tensorrt"):
            assert own.get(canonicalize_name(wanted.name), "0") in wanted.specifier, wanted
            assert canonicalize_name(wanted.name) in own


def test_copyleft_and_heavy_packages_stay_in_their_own_images():
    def holders(package):
        return {path.stem for path in PINS if package in dict(pins(path))}

    assert holders("bpy") == {"render"}
    assert holders("ultralytics") == {"yolo"}
    assert holders("kubernetes") == {"cluster"}
    assert holders("torch") == {"bggen", "analyzer", "trainer", "yolo", "rfdetr"}


@pytest.mark.conda
def test_make_images_builds_every_image_that_the_chart_names():
    wanted = {container["image"] for pod in pods(rendered()).values() for container in containers(pod).values()}
    (triton,) = (image for image in wanted if "tritonserver" in image)
    registry = "REGISTRY=registry.example.com/team/"
    lines = (make_images(registry).stdout + make_images(registry, "IMAGES=yolo rfdetr detectron2").stdout).splitlines()
    assert {line.split()[1] for line in lines if line.startswith("push")} == {
        image for image in wanted if "/pitviper-" in image
    }
    for line in (line for line in lines if line.startswith("build")):
        dockerfile = (ROOT / re.search(r"--file (\S+)", line)[1]).read_text()
        assert "\nFROM ${BASE}\n" in dockerfile
        assert re.findall(r"^USER (.*)", dockerfile, re.MULTILINE)[-1] == "10001:10001"
        for source in re.findall(r"deploy/images/\S+", dockerfile):
            assert (ROOT / source).is_file()
        assert (f"BASE={triton} " in line) == ("pitviper-tensorrt" in line)
    assert f'appVersion: "{PROJECT["version"]}"' in (CHART / "Chart.yaml").read_text()


def test_the_render_image_has_the_libraries_that_blender_needs():
    source = (ROOT / "services/render/pitviper_render/blender/session.py").read_text()
    assert re.search(r'DEBIAN_PACKAGES = "(.*)"', source)[1] in (ROOT / "services/render/Dockerfile").read_text()


@pytest.mark.parametrize(
    ("settings", "message"), [((), "Name the registry"), (("REGISTRY=a", "IMAGES=api rendr"), "rendr: no such image")]
)
def test_make_images_refuses_before_it_builds(settings, message):
    done = make_images(*settings)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
