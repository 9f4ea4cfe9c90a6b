"""Every moment that one written date may mean.

General date parsers guess: they fill in a missing day, or swap day and month when one is too large.
"""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from unicodedata import normalize

#: A moment for each order of day, month and year in which the text makes sense.
type Reading = dict[str, datetime]

_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_TIME = re.compile(
    r"(?:[t ,:_]+| at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt|[a-z]{1,3}[sd]?t)? ?(?:[+-]\d\d(?::?\d\d)?)?"
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(\d+|[a-z]{3,9})(?:st|nd|rd|th)?(?: of)?([-/.,:_ 年]+|(?<=\d)(?=[a-z]))"
    r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?(?:[-/.,:_ 月]+|(?<=[a-z])(?=\d))(\d{4}|\d\d?)[.日]?"
)
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_ -]?(\d\d)(\d\d)(\d\d)?)?(?:\.\d+)?z?")
_SPREADSHEET_DAYS = re.compile(r"[3-5]\d{4}([.,]\d+)?")  # 1982 to 2064


def readings(text: str) -> Reading:
    """Empty if `text` is no whole date. 2024-02-01 and 1 Feb 2024 mean the same in every order."""
    text = " ".join(normalize("NFKC", text).casefold().removeprefix("'").split())
    if _SPREADSHEET_DAYS.fullmatch(text):
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return dict.fromkeys(_ORDERS, datetime(1899, 12, 30) + timedelta(seconds=seconds))
    if packed := _PACKED.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}".format(*packed.groups("00"))
    date = _DATE.match(text)
    if not date or (clock := _clock(text[date.end() :])) is None:
        return {}
    first, separator, second, third = date.groups()
    if len(first) == 4 and first.isdecimal():
        spellings = dict.fromkeys(_ORDERS, (first, second, third))
    elif first.isalpha():
        spellings = dict.fromkeys(_ORDERS, (third, first, second))
    elif second.isalpha():
        spellings = dict.fromkeys(_ORDERS, (third, second, first))
    else:
        spellings = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if separator == "-" and len(first) == len(third) == 2:
            spellings["ymd"] = (first, second, third)
    found = {}
    for order, (year, month, day) in spellings.items():
        with suppress(ValueError, OverflowError):
            found[order] = datetime(_year(year), _month(month), int(day)) + clock
    return found


def _clock(text: str) -> timedelta | None:
    """The time of day. A zone is dropped: a visit's day is the one on the clinic's own clock."""
    if not text:
        return timedelta()
    if not (time := _TIME.fullmatch(text)):
        return None
    hour, minute, second = (int(time[part] or 0) for part in ("hour", "minute", "second"))
    if hour > (12 if time["half"] else 23) or minute > 59 or second > 59:
        return None
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "p")
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _year(text: str) -> int:
    year = int(text)
    if len(text) == 2:
        return year + (1900 if year >= 69 else 2000)
    if not 1900 <= year < 2100:
        raise ValueError(text)
    return year


def _month(text: str) -> int:
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(text))
    return next(named, None) or int(text)
