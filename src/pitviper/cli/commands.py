"""The list of commands. Each one's module is imported only when it is run, so that the others cost it no time."""

from importlib import import_module
from typing import Any

import click
from typer.core import TyperGroup
from typer.main import get_group

#: In the order of `pitviper --help`: each command's module in `pitviper.cli`, and its line there.
COMMANDS = {
    "run": ("run", "Render, train and score: a detector, and a report on whether synthetic data helped."),
    "backgrounds": ("backgrounds", "Make backgrounds for `render`: procedural, or from photos or frames of your site."),
    "photos": ("backgrounds", "Fetch outdoor photos for `backgrounds --photos`."),
    "render": ("render", "Render a labelled synthetic thermal dataset, or a set of tracks."),
    "calibrate": ("render", "Fit a profile to your camera, target sizes and box style."),
    "analyze": ("analyze", "Measure how far datasets are from real frames, and write a report."),
    "select": ("analyze", "Choose the frames that are most worth labelling."),
    "train": ("train", "Train a detector, or fine-tune one."),
    "find-tracks": ("tracks", "Track real recordings, and keep each track with its label, for train-classifier."),
    "train-classifier": ("tracks", "Train a model's track classifier further."),
    "evaluate": ("evaluate", "Score a model, or another tool's detections, on labelled frames or footage."),
    "export": ("export", "Convert a model for another runtime, check that it is as good, and time it."),
    "detect": ("detect", "Find drones in images and videos."),
    "serve": ("serve", "Detect and track drones live, over gRPC, HTTP and on a web page."),
    "data": ("data", "Look at datasets; import, export, split and download them."),
    "models": ("models", "Fetch pretrained models, and choose the one to serve."),
    "api": ("api", "Serve the background, render, analyzer and trainer services over gRPC."),
    "jobs": ("jobs", "List, watch and cancel a server's jobs; move their files."),
}


def commands_of(module: str) -> dict[str, click.Command]:
    """A module has one or more commands, or is itself one that has others under it."""
    group = get_group(import_module(f"pitviper.cli.{module}").app)
    return {group.name: group} if group.name else dict(group.commands)


class LazyCommands(TyperGroup):
    """Until one is asked for by name, `commands` holds only its line of help."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands.update({name: click.Command(name, help=line) for name, (_, line) in COMMANDS.items()})
        self._is_listing = False

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS and not self._is_listing:
            return commands_of(COMMANDS[cmd_name][0])[cmd_name]
        return super().get_command(ctx, cmd_name)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self._is_listing = True
        try:
            super().format_help(ctx, formatter)
        finally:
            self._is_listing = False
