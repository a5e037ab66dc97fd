"""Draw the icon: a face over a row of rising bins.

python -m tools.make_icon
"""

from PIL import Image, ImageDraw

from beautydesk.util import resources

SIDE = 2048


def main() -> None:
    icon = Image.new("RGBA", (SIDE, SIDE))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((80, 80, SIDE - 80, SIDE - 80), 440, "#b8325f")
    for step in range(5):
        left = 384 + 272 * step
        draw.rounded_rectangle((left, 1560 - 130 * step, left + 192, 1690), 60, "#f6b8cc")
    draw.ellipse((400, 340, 1220, 1230), "white")
    for left in (560, 870):
        draw.arc((left, 610, left + 190, 790), 20, 160, "#b8325f", 44)
    draw.arc((640, 780, 980, 1050), 30, 150, "#b8325f", 48)
    icon.resize((512, 512), Image.Resampling.LANCZOS).save(resources.ICON_PATH, optimize=True)


if __name__ == "__main__":
    main()
