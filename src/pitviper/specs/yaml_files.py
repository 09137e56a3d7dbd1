"""Parsing a settings file. Only a command that is given one imports this, as PyYAML is slow to load."""

import re
from pathlib import Path
from typing import Any

import yaml

from pitviper.errors import InputError

#: All from the first quotation on, unless that is of one character or of a token such as '<block end>'.
_QUOTED_TEXT = re.compile(r""":? (?!'.'|'\\.'|'<[a-z ]+>')['"].*""", re.DOTALL)


def parse_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), Loader=_SettingsLoader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or getattr(error, "reason", error)
        # A password that begins with * or ! is read as an alias or a tag, which the error would quote.
        cause = _QUOTED_TEXT.sub("", str(cause))
        raise InputError(f"{path}{line}: not valid YAML ({cause}); correct it and save it as UTF-8") from None


class _SettingsLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)
