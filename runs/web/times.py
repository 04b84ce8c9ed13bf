"""How pages write a moment and a length of time."""

from datetime import datetime

from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

_FORMATS = {"minutes": "j M{year}, H:i", "seconds": "j M{year}, H:i:s", "clock": "H:i:s"}


def when(moment: datetime | None, style: str = "minutes") -> SafeString:
    """Write a moment as a <time> element, in the reader's zone and with that zone's name.

    `style` is "minutes", "seconds", or "clock" for the time of day alone.
    """
    if not moment:
        return SafeString("")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), in_words(moment, style))


def in_words(moment: datetime, style: str = "minutes") -> str:
    """The text of `when`, such as "3 Mar, 14:05 CET". The year is left out if it is this one."""
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localdate().year else " Y"
    zone = local.tzname() or "UTC"
    if zone[0] in "+-":  # many zones have no abbreviation, only an offset
        zone = f"UTC{zone}"
    return f"{dateformat.format(local, _FORMATS[style].format(year=year))} {zone}"


def age(moment: datetime) -> SafeString:
    """Write how long ago a moment was. Pointing at it shows the exact time."""
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        moment.isoformat(),
        in_words(moment),
        _ago(int((timezone.now() - moment).total_seconds() // 60)),
    )


def _ago(minutes: int) -> str:
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return _without_zeros(m=minutes, s=rest)
    hours, minutes = divmod(minutes, 60)
    return _without_zeros(h=hours, m=minutes) if hours < 48 else f"{hours // 24}d"


def _without_zeros(**units: int) -> str:
    return " ".join(f"{amount}{unit}" for unit, amount in units.items() if amount)
