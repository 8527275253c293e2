"""A number as its format shows it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

_TOKEN = re.compile(r'(?i)"[^"]*"|\[[^\]]*\]|[\\_*].|am/pm|y+|m+|d+|h+|s+|.')
_DIGITS = ("0", "#", "?")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DATE_PARTS = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%-m", "dddd": "%A", "ddd": "%a"}
_DATE_PARTS |= {"dd": "%d", "d": "%-d", "hh": "%H", "h": "%-H", "ss": "%S", "s": "%-S", "am/pm": "%p"}
# Excel shows these in the reader's own order of day and month.
_ISO_DATES = re.compile(r"mm-dd-yy$|m/d/yy h:mm$|yyyy\\?-mm\\?-dd|\[\$-(F[48]00|x-sys)")


def shown(value: str, code: str, from_1904: bool) -> str:
    with suppress(ValueError, ArithmeticError):
        return _formatter(code, from_1904)(float(value))
    return value


@cache
def _formatter(code: str, from_1904: bool) -> Callable[[float], str]:
    sections = [_TOKEN.findall(section) for section in code[:255].split(";")]
    if is_timedelta_format(code[:255]):
        return lambda days: _duration(round(days * 86_400), sections[0])
    if is_date_format(code[:255]):
        pattern = None if _ISO_DATES.match(code) else _date_pattern(sections[0])
        return lambda days: _date(from_excel(days, MAC_EPOCH if from_1904 else WINDOWS_EPOCH), pattern)
    if found := re.match(r"\[<=(\d+)\][^;]*;[^;\[]+$", code[:255]):  # Telephone numbers and postcodes.
        return lambda number: _number(number, sections[number > int(found[1])])
    if re.search(r"(?i)general|e[+-]|[?#]/|\[[<>=]", code) or not set(_DIGITS).intersection(sections[0]):
        return lambda number: f"{number:.15g}"

    def formatted(number: float) -> str:
        if number < 0 and len(sections) > 1:
            return _number(-number, sections[1])
        return "-" * (number < 0) + _number(abs(number), sections[0])

    return formatted


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency, and its locale.
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")


def _date(moment: datetime | time, pattern: str | None) -> str:
    return moment.strftime(pattern) if pattern else str(moment).removesuffix(" 00:00:00")


def _duration(seconds: int, tokens: list[str]) -> str:
    """A unit in brackets, as in [h]:mm, runs on past the next one."""
    parts = ["-" * (seconds < 0)]
    for token in tokens:
        if unit := re.fullmatch(r"(\[?)(h+|m+|s+)\]?", token.lower()):
            count = abs(seconds) // _SECONDS[unit[2][0]]
            parts.append(str(count if unit[1] else count % 60).zfill(len(unit[2])))
        else:
            parts.append(_literal(token))
    return "".join(parts)


def _date_pattern(tokens: list[str]) -> str:
    pattern = "".join(_DATE_PARTS.get(token.lower()) or _literal(token).replace("%", "%%") for token in tokens)
    pattern = re.sub(r"(H\W+?%-?)m|m(?=\W+?%-?S)", r"\1M", pattern)  # Beside hours or seconds, "m" is minutes.
    return pattern.replace("%H", "%I").replace("%-H", "%-I") if "%p" in pattern else pattern


def _number(number: float, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    slots = [place for place, token in enumerate(tokens) if token in _DIGITS]
    whole, fraction = [p for p in slots if p < point], [p for p in slots if p > point]
    commas = [place for place, token in enumerate(tokens) if token == "," and slots]
    thousands = sum(place > slots[-1] for place in commas)
    scaled = Decimal(f"{number:.15g}").scaleb(2 * tokens.count("%") - 3 * thousands)
    digits, _, decimals = f"{scaled.quantize(Decimal(1).scaleb(-len(fraction)), ROUND_HALF_UP):f}".partition(".")
    digits = digits.lstrip("0").zfill(sum(tokens[place] == "0" for place in whole))
    if len(commas) > thousands:
        digits = re.sub(r"\B(?=(\d{3})+$)", ",", digits)
    decimals = decimals.rstrip("0").ljust(sum(tokens[place] == "0" for place in fraction), "0")
    parts = ["" if token in (",", *_DIGITS) else _literal(token) for token in tokens]
    for place in reversed(whole[1:]):  # From the right, between any dashes; the first place takes the rest.
        digits, parts[place] = digits[:-1], digits[-1:]
    if slots:
        first = min(slots[0], point)
        parts[first] = digits + parts[first]
    if fraction:
        parts[fraction[0]] += decimals
    return "".join(parts).strip().removesuffix("." * (not decimals))
