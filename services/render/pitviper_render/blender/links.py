"""Keeping other files out of a user's 3D file.

A job is known by its input files, and would not notice a change in one beside them. On a server, a path in a file could
also bring the worker's own files into the frames. So what a shape depends on is refused, and any other path is erased.

Make linked libraries local, pack pictures and fonts that make a shape, and apply the modifiers of caches, fluids,
oceans and Import nodes. A `.glb` must hold its buffers. Bakes on disk are not read, so apply those modifiers too.
"""

import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pitviper.errors import InputError
from pitviper_render.blender.session import bpy

_MAKE_LOCAL = "use Object > Relations > Make Local > All"
_PACK = "use File > External Data > Pack Resources"
_APPLY = "apply what reads it"
#: Nothing that these refer to has a say in a shape.
_LOOKS = ("CAMERA", "LIGHT", "MATERIAL", "SCENE", "WORLD")
_GLB_HEADER = struct.Struct("<4s8xI4x")


def cut_links(path: Path, blocks: set[Any]) -> None:
    """For the data-blocks of a .blend file, before any of them is evaluated."""
    blocks = {block for block in blocks if block.id_type != "LIBRARY"}
    for link, remedy in _needed_links(blocks):
        raise InputError(f"{path}: links to {link}, but must stand alone; in Blender, {remedy}, and save a copy")
    bpy.data.file_path_foreach(lambda *_: "", subset=blocks, flags=set())
    for modifier in _modifiers(blocks):
        if modifier.type == "NODES":
            modifier.bake_directory = ""
            for bake in modifier.bakes:
                bake.directory = ""


def check_buffers(path: Path) -> None:
    """Refuse a glTF file for which Blender would read more than `pitviper.steps.render.buffers_of` lists."""
    with path.open("rb") as file:
        magic, length = _GLB_HEADER.unpack(file.read(_GLB_HEADER.size).ljust(_GLB_HEADER.size))
        is_binary = magic == b"glTF"
        text = file.read(length) if is_binary else path.read_bytes()
    try:
        uris = [str(buffer.get("uri") or "") for buffer in json.loads(text).get("buffers", ())]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: Blender cannot read it (not a glTF file); export or copy it again") from error
    lists_files = path.suffix.lower() == ".gltf" and not is_binary
    for uri in filter(None, uris):
        # Blender takes a backslash for a slash, and data that is not in base64 for a path.
        is_known = ";base64," in uri if uri.startswith("data:") else lists_files and "\\" not in unquote(uri)
        if not is_known:
            raise InputError(f"{path}: links to {uri:.200}, but must stand alone; export it as one .glb file")


def _needed_links(blocks: set[Any]) -> Iterator[tuple[str, str]]:
    """Each other file that the shapes need, and how to do without it."""
    libraries = {block.library for block in blocks if block.library and not block.is_linked_packed}
    # The file's own links come first, so that the message tells nothing of what a library holds.
    for library in sorted(libraries, key=lambda linked: linked.parent is not None):
        if not library.packed_file:
            yield library.filepath, _MAKE_LOCAL
    for block in blocks:
        if block.id_type == "CACHEFILE":
            yield block.filepath, _APPLY
        for node in block.nodes if block.id_type == "NODETREE" else ():
            # Other nodes can work out its path, so there may be none to erase.
            if node.bl_idname.startswith("GeometryNodeImport"):
                yield f"a file, by the node {node.name!r}", _APPLY
    for modifier in _modifiers(blocks):
        if modifier.show_render and _plays_back(modifier):
            yield f"a cache, by the modifier {modifier.name!r} of {modifier.id_data.name!r}", _APPLY
    # An object's own paths are those of its modifiers' caches, which most have without using them.
    sources = {block for block in _shaping(blocks) if block.id_type != "OBJECT"}
    paths: list[str] = []
    bpy.data.file_path_foreach(lambda _block, path, _: paths.append(path), subset=sources)
    yield from ((path, _PACK) for path in sorted(paths) if path)


def _modifiers(blocks: set[Any]) -> list[Any]:
    return [modifier for block in blocks if block.id_type == "OBJECT" for modifier in block.modifiers]


def _plays_back(modifier: Any) -> bool:
    return (
        modifier.type == "MESH_CACHE"
        or (modifier.type == "OCEAN" and modifier.is_cached)
        or (modifier.type == "FLUID" and modifier.fluid_type == "DOMAIN")
    )


def _shaping(blocks: set[Any]) -> set[Any]:
    """What the rendered surfaces are made from, such as a text's font or the picture that displaces a terrain."""
    uses = defaultdict(set)
    for block, users in bpy.data.user_map(subset=blocks).items():
        # An empty's picture is a guide for modelling.
        if block.id_type not in _LOOKS and not (block.id_type == "OBJECT" and block.type == "EMPTY"):
            for user in users:
                uses[user].add(block)
    objects = [block for block in blocks if block.id_type == "OBJECT" and not block.hide_render]
    found = {thing for thing in objects if thing.type in ("MESH", "CURVE", "SURFACE", "FONT") or thing.modifiers}
    waiting = list(found)
    while waiting:
        new = uses[waiting.pop()] - found
        found |= new
        waiting += new
    return found
