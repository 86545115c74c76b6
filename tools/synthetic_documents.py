"""Random screenshots, receipts and pages: the positive examples of the document classifier."""

import functools
import random
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from photogist.tags import wordnet

FONT_DIRECTORY = Path(matplotlib.get_data_path(), "fonts", "ttf")
FONT_NAMES = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral", "cmr10", "cmss10")
PHONE_SIZE, DESKTOP_SIZE = (400, 860), (960, 600)

Color = tuple[int, int, int]


class _Canvas:
    """An image with one font, in a light or a dark theme."""

    def __init__(self, rng: random.Random, size: tuple[int, int], font_px: int, is_dark: bool = False) -> None:
        self.rng, (self.width, self.height), self.line_px = rng, size, round(font_px * rng.uniform(1.25, 1.9))
        light, dark = choose_color(rng, rng.choice([215, 245, 255]), 255), choose_color(rng, 0, 45)
        self.background, self.foreground = (dark, light) if is_dark else (light, dark)
        self.accent = choose_color(rng, 0, 255)
        self.font = _load_font(rng.choice(FONT_NAMES), font_px)
        self.image = Image.new("RGB", size, self.background)
        self.draw = ImageDraw.Draw(self.image)

    def draw_line(self, x: float, y: float, max_width: float, color: Color | None = None) -> None:
        """Draw random words, at most `max_width` pixels wide."""
        text = wordnet.get_sense(self.rng.randrange(80_000)).definition
        while self.font.getlength(text) < max_width:
            text += " " + wordnet.get_sense(self.rng.randrange(80_000)).definition
        text = text[: int(len(text) * max_width / self.font.getlength(text))].capitalize()
        self.draw.text((x, y), text, color or self.foreground, self.font)

    def draw_number(self, right: float, y: float) -> None:
        self.draw.text((right, y), f"{self.rng.lognormvariate(3, 1.5):.2f}", self.foreground, self.font, anchor="ra")

    def draw_paragraphs(self, left: int, top: int, right: int, bottom: int) -> None:
        for y in range(top, bottom, self.line_px):
            if (draw := self.rng.random()) > 0.15:
                self.draw_line(left, y, (right - left) * (1 if draw > 0.35 else self.rng.uniform(0.2, 0.9)))

    def draw_table(self, left: int, top: int, right: int, bottom: int) -> None:
        column_px, has_rules = (right - left) // self.rng.randint(3, 7), self.rng.random() < 0.7
        for y in range(top, bottom, self.line_px):
            self.draw_line(left + 4, y, column_px * self.rng.uniform(0.5, 0.9))
            for x in range(left + column_px, right - column_px + 1, column_px):
                self.draw_number(x + column_px - 4, y)
                if has_rules:
                    self.draw.rectangle((x, y, x + column_px, y + self.line_px), outline="gray")

    def draw_list(self, left: int, top: int, right: int, bottom: int) -> None:
        for y in range(top, bottom, 3 * self.line_px):
            icon_px = 2 * self.line_px
            icon_box = (left, y, left + icon_px, y + icon_px)
            self.draw.rounded_rectangle(icon_box, self.line_px // 2, choose_color(self.rng, 0, 255))
            for row in range(2):
                max_width = (right - left - icon_px) * self.rng.uniform(0.3, 0.9)
                self.draw_line(left + icon_px + 10, y + row * self.line_px, max_width)

    def draw_messages(self, left: int, top: int, right: int, bottom: int) -> None:
        while top < bottom:
            width, line_count = (right - left) * self.rng.uniform(0.3, 0.8), self.rng.randint(1, 4)
            x, color = self.rng.choice([(left, (225, 225, 228)), (right - width, self.accent)])
            self.draw.rounded_rectangle((x, top, x + width, top + line_count * self.line_px + 14), 14, color)
            for row in range(line_count):
                ink = (0, 0, 0) if sum(color) > 400 else (255, 255, 255)
                self.draw_line(x + 10, top + 7 + row * self.line_px, width - 24, ink)
            top += line_count * self.line_px + self.rng.randint(22, 50)

    def draw_code(self, left: int, top: int, right: int, bottom: int) -> None:
        for y in range(top, bottom, self.line_px):
            color = self.rng.choice([self.foreground, self.accent])
            self.draw_line(left + 24 * self.rng.randint(0, 3), y, (right - left) * self.rng.uniform(0.05, 0.7), color)

    def draw_chart(self, left: int, top: int, right: int, bottom: int) -> None:
        bar_px, baseline = (right - left) // self.rng.randint(5, 12), (top + 2 * bottom) // 3
        for x in range(left, right - bar_px + 1, bar_px):
            self.draw.rectangle((x, self.rng.randint(top, baseline), x + 0.7 * bar_px, baseline), self.accent)
        self.draw_paragraphs(left, baseline + 20, right, bottom)


def render_document(seed: int, backgrounds: Sequence[str]) -> Image.Image:
    """Return a screenshot, a scanned page, or a page or receipt that lies on one of the photos in `backgrounds`."""
    rng = random.Random(seed)
    match seed % 5:
        case 0 | 1:
            return render_screenshot(rng, rng.choice([PHONE_SIZE, DESKTOP_SIZE]))
        case 2:
            return render_page(rng).rotate(rng.gauss(0, 0.7), Image.Resampling.BICUBIC, fillcolor="white")
        case 3:
            return render_paper_photo(rng, render_page(rng), rng.choice(backgrounds))
        case _:
            return render_paper_photo(rng, render_receipt(rng), rng.choice(backgrounds))


def render_screenshot(rng: random.Random, size: tuple[int, int]) -> Image.Image:
    canvas, is_phone = _Canvas(rng, size, rng.randint(12, 19), is_dark=rng.random() < 0.35), size == PHONE_SIZE
    header_px, sidebar_px = rng.randint(30, 90), 0 if is_phone else rng.choice([0, 160, 240])
    canvas.draw.rectangle(
        (0, 0, canvas.width, header_px), rng.choice([canvas.accent, canvas.background, (128, 128, 128)])
    )
    canvas.draw_line(20, header_px / 3, rng.randint(80, 300))
    if sidebar_px:
        canvas.draw_list(10, header_px + 15, sidebar_px - 10, canvas.height)
    layouts = [canvas.draw_list, canvas.draw_paragraphs, canvas.draw_chart]
    layouts += [canvas.draw_messages, canvas.draw_list] if is_phone else [canvas.draw_table, canvas.draw_code]
    rng.choice(layouts)(sidebar_px + 15, header_px + 15, canvas.width - 15, canvas.height - rng.randint(30, 200))
    return canvas.image


def render_page(rng: random.Random) -> Image.Image:
    canvas, margin = _Canvas(rng, (600, 820), rng.randint(9, 18)), rng.randint(30, 80)
    canvas.draw_line(margin, margin, rng.randint(100, 400))
    split, right = rng.randint(150, 550), canvas.width - margin
    for top, bottom in ((margin + 40, split), (split + 40, rng.randint(split + 80, 780))):
        rng.choice([canvas.draw_paragraphs, canvas.draw_paragraphs, canvas.draw_table])(margin, top, right, bottom)
    return canvas.image


def render_receipt(rng: random.Random) -> Image.Image:
    canvas = _Canvas(rng, (rng.randint(260, 380), rng.randint(500, 800)), rng.randint(12, 20))
    canvas.draw_line(canvas.width / 4, 25, canvas.width / 2)
    for y in range(80, canvas.height - 60, canvas.line_px):
        canvas.draw_line(20, y, canvas.width * rng.uniform(0.2, 0.55))
        canvas.draw_number(canvas.width - 20, y)
    return canvas.image


def render_paper_photo(rng: random.Random, paper: Image.Image, background_path: str) -> Image.Image:
    """Return `paper` rotated and unevenly lit, on a blurred copy of the photo at `background_path`."""
    rotated = paper.convert("RGBA").rotate(rng.gauss(0, 7), Image.Resampling.BICUBIC, expand=True)
    height = round(rotated.height * rng.uniform(0.8, 1.3))
    with Image.open(background_path) as photo:
        blurred = photo.convert("RGB").filter(ImageFilter.GaussianBlur(rng.choice([2, 10, 60])))
    image = ImageOps.fit(blurred, (round(height * rng.choice([0.75, 0.75, 1.33])), height))
    image.paste(rotated, ((image.width - rotated.width) // 2, (height - rotated.height) // 2), rotated)
    lighting = Image.frombytes("L", (2, 2), bytes(rng.randint(150, 255) for _ in range(4)))
    return ImageChops.multiply(image, lighting.resize(image.size, Image.Resampling.BILINEAR).convert("RGB"))


def choose_color(rng: random.Random, low: int, high: int) -> Color:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)


@functools.cache
def _load_font(name: str, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_DIRECTORY / f"{name}.ttf", size_px)
