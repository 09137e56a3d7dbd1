"""A service for tests, whose shards are a few bytes and whose workers can be held or made to fail."""

import os
import time
from pathlib import Path
from typing import ClassVar

from pitviper.errors import InputError
from pitviper.jobs import Job, LocalLauncher, Step, submit
from pitviper.specs.base import JobSpec


class ToySpec(JobSpec):
    step: ClassVar[str] = "toy"
    service: ClassVar[str] = "toy"

    shards: int = 3
    text: str = "a"
    repeat: int = 1
    needs: tuple[str, ...] = ()

    def required_modules(self):
        return self.needs


def work(context):
    """TOY_CONTROL names a folder. Workers log their ids there, and obey its files hold-N and fail-N."""
    control = Path(os.environ["TOY_CONTROL"])
    fail = control / f"fail-{context.shard}"
    failure = fail.read_text() if fail.exists() else None
    if failure == "input":
        raise InputError("in.png: is broken; replace it")
    if failure == "import":
        import no_such_module  # noqa: F401
    context.write_bytes(
        f"part-{context.shard}.txt", f"{context.spec.text}{context.shard}".encode() * context.spec.repeat
    )
    (control / f"started-{context.shard}-{os.getpid()}").touch()
    if failure == "bug":
        raise ZeroDivisionError("the cause")
    while (control / f"hold-{context.shard}").exists():
        time.sleep(0.02)
    print("a library's chatter, without a newline", end="")
    context.advance(1)
    return {"shard": context.shard}


STEP = Step(ToySpec, work, lambda context, summaries: {"order": [summary["shard"] for summary in summaries]})


def toy_job(output, inputs=(), **settings):
    spec = ToySpec(**settings)
    return Job(spec, output, tuple(inputs), shards=spec.shards, units=spec.shards)


def command():
    """The real command line, with a `toy` command added."""
    from pitviper import cli
    from pitviper.cli.output import TerminalProgress

    @cli.app.command()
    def toy(out: Path, repeat: int = 1):
        submit(toy_job(out, repeat=repeat), LocalLauncher(1), TerminalProgress())

    cli.main()
