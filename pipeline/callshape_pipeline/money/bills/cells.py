"""Reads a bill's numbers and dates, however they are spelt. What could mean two things is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import cached_property, lru_cache

from dateutil import parser

from callshape_pipeline.core.clock import nanoseconds

_DOLLAR_SIGNS = re.compile(r"US\$|\$|USD", re.IGNORECASE)
_SHOWS_POINT = re.compile(r"^\D*(0?\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d{4,}\.\d+|\d+(,\d{3})+\.\d+|\d+(,\d{3}){2,})\D*$")
_SWAP_MARKS = str.maketrans(",.", ".,")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2}(\d{2})?\b")
_BLANKS = ("", "--", "-", "n/a", "na", "null", "none", "nan")
_MAX_COUNT, _MAX_AMOUNT = 10**15, 10**11
_MAX_NUMBER_LENGTH = 60
_YEARS = range(2015, 2200)  # that a bill can be of
_PLAIN_NUMBER = re.compile(r"\d{1,9}(\.\d+)?", re.ASCII)


class BadCellError(Exception):
    """Its message says what is wrong, and the remedy."""


class Spelling:
    """What a file's cells show of how it writes numbers and dates."""

    def __init__(self, cells: Iterable[str], *, writes_points: bool) -> None:
        """`writes_points` says that 1.234 has a decimal point unless another number shows otherwise."""
        self._writes_points = writes_points
        self._has_point = self._has_comma = self._day_first = self._month_first = False
        for cell in cells:
            if cell.isalnum() or len(cell) > _MAX_NUMBER_LENGTH:
                continue
            if date := _DAY_AND_MONTH.match(cell):
                self._day_first |= int(date[1]) > 12 or date[2] == "."
                self._month_first |= int(date[3]) > 12
            elif "." in cell or "," in cell:
                has_point, has_comma = _marks_shown(cell)
                self._has_point |= has_point
                self._has_comma |= has_comma

    @cached_property
    def decimal_mark(self) -> str | None:
        if self._has_point and self._has_comma:
            raise BadCellError("its numbers mix decimal points and decimal commas. Write them all like 1234.56")
        return "," if self._has_comma else "." if self._has_point or self._writes_points else None

    @cached_property
    def is_day_first(self) -> bool | None:
        return None if self._day_first == self._month_first else self._day_first


@lru_cache(maxsize=4096)
def _marks_shown(cell: str) -> tuple[bool, bool]:
    """Whether a cell is a number that must have a decimal point, and whether one that must have a decimal comma."""
    cell = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", cell)
    if not re.fullmatch(r"[-+(]?[\d.,]+\)?", _DOLLAR_SIGNS.sub("", cell).strip()):
        return False, False
    return bool(_SHOWS_POINT.match(cell)), bool(_SHOWS_POINT.match(cell.translate(_SWAP_MARKS)))


class Row:
    """One row's cells, by their plain headings. Each reader takes the first of its names that has a value."""

    def __init__(self, cells: dict[str, str], spelling: Spelling) -> None:
        self.cells, self._spelling = cells, spelling

    def text(self, *names: str) -> str | None:
        for name in names:
            if (text := self.cells.get(name)) and text.lower() not in _BLANKS:
                return text
        return None

    def tokens(self, *names: str, times: int = 1) -> int | None:
        if (text := self.text(*names)) is None:
            return None
        if text.isdecimal() and len(text) < 15 and times == 1:
            return int(text)
        is_grouped = re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text) and self._spelling.decimal_mark not in {*text}
        number = Decimal(re.sub(r"\D", "", text)) if is_grouped else self._number(text)
        if not 0 <= number * times < _MAX_COUNT:
            fault = "negative" if number < 0 else "too large"
            raise BadCellError(f"the count {text[:40]!r} is {fault}. Export the bill again")
        return round(number * times)

    def dollars(self, *names: str) -> Decimal | None:
        if (text := self.text(*names)) is None:
            return None
        currency = self.text("currency", "amountcurrency", "billingcurrency", "costcurrency") or "usd"
        if currency in ("usd", "USD") and _PLAIN_NUMBER.fullmatch(text) and self._spelling.decimal_mark == ".":
            return Decimal(text)
        sign = re.search(
            r"[€£¥₹₩¢]|(?<!#)\b[A-Z]{3}\b|\b[A-Z]+\$", _DOLLAR_SIGNS.sub("", text) if "US" in text else text
        )
        if sign or _DOLLAR_SIGNS.sub("", currency):
            raise BadCellError(
                f"the currency is {sign[0] if sign else currency}, and only USD is read. Convert the amounts"
            )
        if abs(usd := self._number(_DOLLAR_SIGNS.sub("", text))) >= _MAX_AMOUNT:
            raise BadCellError(f"{text[:40]!r} is too large to be dollars. Check the column and its unit")
        return usd

    def amount_due(self, *names: str) -> Decimal:
        """As `dollars`, for a row that names something that was charged."""
        if (usd := self.dollars(*names)) is None:
            raise BadCellError("it has no amount. Give one, or remove this row")
        return usd

    def time_ns(self, *names: str) -> int | None:
        """A time without a zone is in UTC."""
        text = self.text(*names)
        return None if text is None else _time_ns(text, self._spelling.is_day_first)

    def _number(self, text: str) -> Decimal:
        plain = re.sub(r"[\s']", "", text).replace("\N{MINUS SIGN}", "-")
        plain = re.sub(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", plain)  # as accountants write a credit
        if {*plain} & {*".,"}:
            if not (mark := self._spelling.decimal_mark):
                raise BadCellError(f"{text!r} could have a decimal or a thousands mark. Write numbers like 1234.56")
            plain = plain.translate(_SWAP_MARKS) if mark == "," else plain
            plain = re.sub(r",(?=\d{3}\b)", "", plain)
        try:
            if (number := Decimal(plain)).is_finite() and abs(number) < _MAX_COUNT:
                return number
        except InvalidOperation:
            pass
        raise BadCellError(f"{text[:40]!r} is not a number. Correct or remove this row")


@lru_cache(maxsize=4096)
def _time_ns(text: str, is_day_first: bool | None) -> int:
    seconds = re.fullmatch(r"(\d{10})(000|[.,]0+)?", re.sub(r"[\s',.](?=\d{3}\b)", "", text))
    if seconds and datetime.fromtimestamp(int(seconds[1]), UTC).year in _YEARS:
        return int(seconds[1]) * 10**9
    with suppress(ValueError):
        if text[4:5] == "-" and (moment := datetime.fromisoformat(text)).year in _YEARS:
            return nanoseconds(moment)
    order = _DAY_AND_MONTH.match(text)
    if order and is_day_first is None and int(order[1]) != int(order[3]):
        raise BadCellError(f"{text!r} could have its day or its month first. Write dates like 2026-06-30")
    try:
        # Two defaults show whether the text has a whole date of its own.
        one, other = (
            parser.parse(text, default=datetime(year, month, day, tzinfo=UTC), dayfirst=bool(order and is_day_first))
            for year, month, day in ((2000, 1, 1), (2004, 3, 2))
        )
        if one == other and one.year in _YEARS:
            return nanoseconds(one)
    except (ValueError, OverflowError):
        pass
    raise BadCellError(f"{text[:40]!r} is not a date. Write dates like 2026-06-30")
