"""The table as a picture."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Frame = NDArray[np.uint8]

# One size for every position, so that frames make a video.
_WIDTH, _HEIGHT = 720, 800
_CARD_WIDTH, _CARD_HEIGHT, _COLUMN = 60, 76, 70
_MARGIN, _LABEL_HEIGHT, _FAN = 14, 20, 24
_FELT, _CHALK, _BACK = "#14603c", "#cfe8d8", "#3455a4"
_FACE_DOWN = "##"

# The suits on a unit square, as discs (x, y, radius) and polygons: Pillow's font has no such signs.
_STEM = [(0.5, 0.5), (0.68, 1.0), (0.32, 1.0)]
_SUITS: dict[str, tuple[list[tuple[float, float, float]], list[list[tuple[float, float]]]]] = {
    "C": ([(0.5, 0.23, 0.23), (0.23, 0.6, 0.23), (0.77, 0.6, 0.23), (0.5, 0.52, 0.12)], [_STEM]),
    "D": ([], [[(0.5, 0.0), (0.9, 0.5), (0.5, 1.0), (0.1, 0.5)]]),
    "H": ([(0.26, 0.28, 0.26), (0.74, 0.28, 0.26)], [[(0.04, 0.43), (0.5, 0.3), (0.96, 0.43), (0.5, 1.0)]]),
    "S": (
        [(0.27, 0.6, 0.23), (0.73, 0.6, 0.23)],
        [[(0.08, 0.47), (0.5, 0.0), (0.92, 0.47), (0.5, 0.62)], _STEM],
    ),
}


@cache
def _font(size: int) -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(size)


@cache
def _card(name: str) -> Image.Image:
    """A card such as `TH`, drawn large and scaled down to smooth its edges."""
    scale = 4
    image = Image.new("RGBA", (_CARD_WIDTH * scale, _CARD_HEIGHT * scale))
    pen = ImageDraw.Draw(image)
    fill = _BACK if name == _FACE_DOWN else "white"
    pen.rounded_rectangle((0, 0, image.width - 1, image.height - 1), 6 * scale, fill, "#333", scale)
    if name != _FACE_DOWN:
        rank, suit = name[0].replace("T", "10"), name[1]
        ink = "#c4161c" if suit in "DH" else "#111"
        pen.text((5 * scale, 0), rank, ink, _font(20 * scale), stroke_width=1)
        discs, polygons = _SUITS[suit]
        for left, top, size in ((37 * scale, 4 * scale, 17 * scale), (14 * scale, 34 * scale, 32 * scale)):
            for x, y, radius in discs:
                corners = [
                    (left + (x + side * radius) * size, top + (y + side * radius) * size) for side in (-1, 1)
                ]
                pen.ellipse(corners, ink)
            for polygon in polygons:
                pen.polygon([(left + x * size, top + y * size) for x, y in polygon], ink)
    return image.reduce(scale)


def draw(layout: dict[str, Any]) -> Frame:
    """Draws a native layout: its shelves, then its piles, then its caption."""
    image = Image.new("RGB", (_WIDTH, _HEIGHT), _FELT)
    pen = ImageDraw.Draw(image)
    caption_top = _HEIGHT - _MARGIN - _LABEL_HEIGHT
    for row, spots in enumerate([*layout["shelves"], layout["piles"]]):
        top = _MARGIN + _LABEL_HEIGHT + row * (_LABEL_HEIGHT + _CARD_HEIGHT + _MARGIN)
        for column, spot in enumerate(spots):
            left, cards = _MARGIN + column * _COLUMN, spot["cards"]
            pen.text((left, top - _LABEL_HEIGHT), spot["name"], _CHALK, _font(15))
            pen.rounded_rectangle(
                (left + 1, top + 1, left + _CARD_WIDTH - 2, top + _CARD_HEIGHT - 2), 6, None, _CHALK
            )
            fan = min(_FAN, (caption_top - top - _CARD_HEIGHT) // max(len(cards) - 1, 1))
            for level, name in enumerate(cards):
                image.paste(_card(name), (left, top + level * fan), _card(name))
    pen.text((_MARGIN, caption_top), layout["caption"], _CHALK, _font(17))
    return np.array(image)
