"""screen_to_png.py OUTPUT.png [light] < SCREEN: draws what `tmux capture-pane -p -e -N` printed."""
import re
import sys
import unicodedata
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, ...]
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 8
PALETTE: list[Colour] = [(20, 20, 20), (220, 60, 55), (70, 170, 70), (210, 180, 40), (60, 110, 200), (175, 90, 175),
                         (30, 165, 175), (235, 235, 235)]
DARK: Colour = (28, 30, 34)
LIGHT: Colour = (222, 222, 222)


@dataclass(frozen=True)
class Pen:
    ink: Colour | None = None
    paper: Colour | None = None
    styles: frozenset[int] = frozenset()


BOLD, DIM, UNDERLINE, REVERSE = 1, 2, 4, 7
ENDS = {22: {BOLD, DIM}, 24: {UNDERLINE}, 27: {REVERSE}}


def apply(pen: Pen, code: int) -> Pen:
    if code == 0:
        return Pen()
    if 30 <= code <= 49:
        colour = PALETTE[code % 10] if code % 10 < len(PALETTE) else None
        return replace(pen, ink=colour) if code < 40 else replace(pen, paper=colour)
    return replace(pen, styles=pen.styles - ENDS[code] if code in ENDS else pen.styles | {code})


def read_cells(screen: str) -> list[tuple[int, int, str, Pen]]:
    cells, pen = [], Pen()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                cells.append((row, column, character, pen))
                column += 2 if unicodedata.east_asian_width(character) == "W" else 1
            for code in [] if character else codes.split(";"):
                pen = apply(pen, int(code or 0))
    return cells


def main() -> None:
    usual_ink, usual_paper = (DARK, (255, 255, 255)) if "light" in sys.argv[2:] else (LIGHT, DARK)
    screen = sys.stdin.read()
    cells = read_cells(screen)
    size = (max(cell[1] for cell in cells) + 1) * CELL_WIDTH, len(screen.splitlines()) * CELL_HEIGHT
    image = Image.new("RGB", (size[0] + 2 * MARGIN, size[1] + 2 * MARGIN), usual_paper)
    canvas = ImageDraw.Draw(image)
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 15) for weight in ("", "-Bold")]
    for row, column, character, pen in cells:
        ink, paper = pen.ink or usual_ink, pen.paper or usual_paper
        if REVERSE in pen.styles:
            ink, paper = paper, ink
        if DIM in pen.styles:
            ink = tuple((2 * front + back) // 3 for front, back in zip(ink, paper))
        left, top = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
        canvas.rectangle((left, top, right, bottom), paper)
        canvas.text((left, top), character, ink, fonts[BOLD in pen.styles])
        if UNDERLINE in pen.styles:
            canvas.line((left, bottom, right, bottom), ink)
    image.quantize(64).save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
