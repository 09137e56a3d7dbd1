"""XML label files, read without fetching or expanding anything."""

from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml.ElementTree import fromstring

from pitviper.data.layouts.base import Reader
from pitviper.errors import InputError


def read_xml(reader: Reader, name: str, limit: int) -> Element:
    """The root element, with namespaces taken off all tags."""
    where, data = reader.tree.where(name), reader.tree.read(name, limit)
    reader.known.add(name)
    try:
        root = fromstring(data.lstrip())
    except ParseError as error:
        line = error.position[0] + data.count(b"\n", 0, len(data) - len(data.lstrip()))
        raise InputError(f"{where}, line {line}: not valid XML ({ErrorString(error.code)}); correct it") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{where}: XML that cannot be read safely ({error}); save it as plain UTF-8 XML") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text_of(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
