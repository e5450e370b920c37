import colorsys


def person_color(person: int) -> tuple[int, int, int]:
    """The same in the video and the report. Steps of the golden angle keep near ids far apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb(person * 0.618034 % 1, (0.85, 0.55)[person % 2], 0.95)
    return round(255 * red), round(255 * green), round(255 * blue)
