"""Pieces of furniture, each centred on x = 0 with its back on y = 0."""

import numpy as np

from wivi.sim import textures
from wivi.sim.panel import Colour, Panel, box
from wivi.sim.posters import ink, poster

_OAK: Colour = (176, 132, 88)
_STEEL: Colour = (70, 72, 78)
_GREY: Colour = (214, 216, 212)


def bookcase(random: np.random.Generator) -> list[Panel]:
    size = (1.1, 0.32, random.choice([1.12, 1.48, 1.84]))
    return box((-0.55, 0, 0), size, textures.wood, _OAK, front=textures.books)


def cabinet(random: np.random.Generator) -> list[Panel]:
    size = (0.9, 0.42, random.uniform(0.6, 1.15))
    return box((-0.45, 0, 0), size, textures.plain, _GREY, front=textures.drawers)


def desk(random: np.random.Generator) -> list[Panel]:
    screen_x = random.uniform(-0.5, 0)
    return [
        *box((-0.6, 0, 0.66), (1.2, 0.55, 0.04), textures.wood, _OAK),
        *box((-0.58, 0.03, 0), (0.04, 0.5, 0.66), textures.plain, _STEEL),
        *box((0.16, 0.03, 0), (0.42, 0.5, 0.66), textures.plain, _GREY, textures.drawers),
        *box((screen_x + 0.24, 0.1, 0.7), (0.08, 0.04, 0.1), textures.plain, _STEEL),
        *box((screen_x, 0.14, 0.78), (0.56, 0.03, 0.42), textures.plain, _STEEL, front=poster),
    ]


def sofa(random: np.random.Generator) -> list[Panel]:
    colour = ink(random)
    return [
        *box((-0.45, 0, 0), (0.9, 0.18, 0.82), textures.fabric, colour),
        *box((-0.45, 0.18, 0), (0.9, 0.4, 0.4), textures.fabric, colour),
        *box((-0.6, 0, 0), (0.15, 0.6, 0.58), textures.fabric, colour),
        *box((0.45, 0, 0), (0.15, 0.6, 0.58), textures.fabric, colour),
    ]


def cartons(random: np.random.Generator) -> list[Panel]:
    corners = [(-0.5, 0, 0), (0.02, 0, 0), (random.uniform(-0.45, 0), 0, 0.4)]
    size, colour = (0.48, 0.42, 0.4), (198, 160, 112)
    return [face for low in corners for face in box(low, size, textures.carton, colour)]


PIECES = (bookcase, cabinet, desk, sofa, cartons)
