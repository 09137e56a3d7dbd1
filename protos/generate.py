"""`python -m protos.generate [specs] [python] [lint]`, as `make protos` runs it."""

import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from google.rpc import status_pb2

PROTOS = Path(__file__).parent
SPECS_FILE = PROTOS / "pitviper" / "v1" / "specs.proto"
BUF = PROTOS.parent / ".tools" / "grpc" / "bin" / "buf"


def protoc(*options: str) -> None:
    # Google's own files come with googleapis-common-protos, which ships one of them under another name.
    google = Path(status_pb2.__file__).parents[1]
    operations = google / "longrunning" / "operations_proto.proto"
    paths = [PROTOS, f"google/longrunning/operations.proto={operations}", files("grpc_tools") / "_proto", google.parent]
    sources = sorted(path.relative_to(PROTOS).as_posix() for path in PROTOS.rglob("*.proto"))
    command = [sys.executable, "-m", "grpc_tools.protoc", *(f"-I{path}" for path in paths), *options, *sources]
    subprocess.run(command, check=True)


def specs() -> None:
    from protos.spec_to_proto import specs_proto

    SPECS_FILE.write_text(specs_proto(SPECS_FILE.read_text() if SPECS_FILE.exists() else ""))


def python(folder: Path = PROTOS.parent / "src") -> None:
    protoc(*(f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python")))


def lint() -> None:
    """buf reads protoc's image, and so needs no schema registry for Google's files."""
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder) / "image.binpb"
        protoc(f"--descriptor_set_out={image}", "--include_imports", "--include_source_info")
        subprocess.run([BUF, "lint", image, "--config", PROTOS / "buf.yaml", "--path", "pitviper"], check=True)


if __name__ == "__main__":
    for step in sys.argv[1:]:
        {"specs": specs, "python": python, "lint": lint}[step]()
