"""Which photos make no background: those of people, of things close by, and of anything that flies.

A bird or an aircraft in a background would be a target without a label.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

PEOPLE, CLOSE_UP, FLYING = "photos of people", "close-ups and interiors", "photos with something that flies"


def _words(text: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{text.replace(', ', '|')})s?\b", re.IGNORECASE)


_PERSON = _words("person, people, man, men, woman, women, boy, girl, child, children, couple, crowd, selfie, portrait")
_NEAR = _words("close-up, close up, closeup, macro, bokeh, indoor, interior, still life")
_FLYER = _words("bird, seagull, gull, airplane, aeroplane, aircraft, helicopter, drone, quadcopter, kite, balloon")
#: Phrases that hold one of those words and mean something else.
_HARMLESS = _words(
    "bird.?s?.eye, (?:no|without|any) (?:other )?(?:people|person), man.made, couple of, "
    "drone (?:shot|view|photo|photography|footage), (?:by|from|with) a drone"
)
#: These may fill a picture that was taken from far away.
_SCENERY = _words("building, house, skyscraper, tower, castle, tree, bridge, mountain")
#: The paper asks for low human presence, not for none.
_MOST_PEOPLE, _MOST_PEOPLE_AREA = 3, 0.01
_CLOSE_UP_AREA = 0.3


class Detection(NamedTuple):
    """One thing that a detector found."""

    label: str
    #: Its box's share of the picture.
    area: float


def fault_in_words(description: str) -> str | None:
    """From a stock photo's title or tags, which name only its subject."""
    plain = _HARMLESS.sub("", description)
    for fault, words in ((PEOPLE, _PERSON), (CLOSE_UP, _NEAR), (FLYING, _FLYER)):
        if words.search(plain):
            return fault
    return None


def fault_in_scene(caption: str, things: Sequence[Detection]) -> str | None:
    """From a detailed caption and detections. Such a caption mentions even distant people, so boxes judge those."""
    people = [thing.area for thing in things if _PERSON.search(thing.label) or thing.label.startswith("human")]
    if len(people) > _MOST_PEOPLE or sum(people) > _MOST_PEOPLE_AREA:
        return PEOPLE
    plain = _HARMLESS.sub("", caption)
    large_labels = [thing.label for thing in things if thing.area > _CLOSE_UP_AREA]
    if _NEAR.search(plain) or not all(_SCENERY.search(label) for label in large_labels):
        return CLOSE_UP
    # FLUX paints the caption and never sees the photo.
    return FLYING if _FLYER.search(plain) else None
