"""Each step's pin: a small output's summary, beside the version that gave it.

python -m tests.released.pinning STEP...    # renews these pins, such as render-render
"""

import argparse
import importlib
import json
import pkgutil
import tempfile
from pathlib import Path

from pitviper import specs
from pitviper.specs.base import JobSpec
from tests.released.outputs import OUTPUTS
from tests.released.reading import as_json
from tests.released.samples import among_samples, differences

PINS = Path(__file__).with_name("pins")


def job_specs():
    """Every step's spec, as SERVICE-STEP, since two steps are called `export`."""
    for module in pkgutil.walk_packages(specs.__path__, f"{specs.__name__}."):
        importlib.import_module(module.name)
    found, waiting = {}, [JobSpec]
    while waiting:
        spec = waiting.pop()
        waiting += spec.__subclasses__()
        if spec.__module__.startswith("pitviper.") and hasattr(spec, "step"):
            found[f"{spec.service}-{spec.step}"] = spec
    return found


def read_pin(step):
    return json.loads((PINS / f"{step}.json").read_bytes())


def output_of(step):
    """The summary of what the step makes today, from the samples in the current folder."""
    return as_json(OUTPUTS[step].make())


def fault(step, pin, output):
    """What to do about this pin, or None if it holds."""
    spec, renew = job_specs()[step], f"python -m tests.released.pinning {step}"
    name = f"{spec.__module__}.{spec.__name__}.version"
    if pin["version"] != spec.version:
        return f"{name} is {spec.version}, and its pin is of version {pin['version']}. Run: {renew}"
    if changes := differences(pin["output"], output, OUTPUTS[step].tolerance):
        advice = (
            f"The same settings now give another output, so users' stored outputs would be reused wrongly. "
            f"If that change is meant, raise {name} to {spec.version + 1}, and run: {renew}"
        )
        return "\n".join([advice, *changes[:20]])
    return None


def renew(step, same_version):
    with tempfile.TemporaryDirectory() as folder, among_samples(Path(folder)):
        output = output_of(step)
    path, version = PINS / f"{step}.json", job_specs()[step].version
    if path.exists() and not same_version and (pin := read_pin(step))["version"] == version:
        print(fault(step, pin, output) or f"{step}: its pin holds")
        return
    path.write_text(json.dumps({"version": version, "output": output}, indent=1) + "\n")
    print(f"{step}: pinned at version {version}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Renew pins.")
    parser.add_argument("steps", nargs="+", choices=sorted(OUTPUTS), metavar="STEP")
    parser.add_argument(
        "--same-version", action="store_true", help="only the test has changed, or no release has this version"
    )
    arguments = parser.parse_args()
    for step in arguments.steps:
        renew(step, arguments.same_version)
