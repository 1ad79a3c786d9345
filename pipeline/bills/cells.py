"""Reads a bill's numbers and dates, however they are spelt. What could mean two things is refused."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from functools import cached_property, lru_cache

from dateutil import parser

from callshape.pipeline.core.clock import nanoseconds

_DOLLAR_SIGNS = re.compile(r"US\$|\$|USD", re.IGNORECASE)
_SHOWS_POINT = re.compile(r"^\D*(0?\.\d+|[\d,]+\.(\d{1,2}|\d{4,})|\d{4,}\.\d+|\d+(,\d{3})+\.\d+|\d+(,\d{3}){2,})\D*$")
_SWAP_MARKS = str.maketrans(",.", ".,")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2}(\d{2})?\b")
_BLANKS = ("", "--", "-", "n/a", "na", "null", "none", "nan")
_MAX_AMOUNT = 10**15


class BadCellError(Exception):
    """Its message says what is wrong, and the remedy."""


class Spelling:
    """What a file's cells show of how it writes numbers and dates."""

    def __init__(self, cells: Iterable[str], *, writes_points: bool) -> None:
        """`writes_points` says that 1.234 has a decimal point unless another number shows otherwise."""
        self._cells, self._writes_points = {re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", c) for c in cells}, writes_points

    @cached_property
    def decimal_mark(self) -> str | None:
        numbers = [
            cell for cell in self._cells if re.fullmatch(r"[-+(]?[\d.,]+\)?", _DOLLAR_SIGNS.sub("", cell).strip())
        ]
        has_point = any(map(_SHOWS_POINT.match, numbers))
        has_comma = any(_SHOWS_POINT.match(cell.translate(_SWAP_MARKS)) for cell in numbers)
        if has_point and has_comma:
            raise BadCellError("its numbers mix decimal points and decimal commas. Write them all like 1234.56")
        return "," if has_comma else "." if has_point or self._writes_points else None

    @cached_property
    def is_day_first(self) -> bool | None:
        dates = [match for cell in self._cells if (match := _DAY_AND_MONTH.match(cell))]
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in dates)
        return None if day_first == any(int(match[3]) > 12 for match in dates) else day_first


class Row:
    """One row's cells, by their plain headings. Each reader takes the first of its names that has a value."""

    def __init__(self, cells: dict[str, str], spelling: Spelling) -> None:
        self.cells, self._spelling = cells, spelling

    def text(self, *names: str) -> str | None:
        return next((text for name in names if (text := self.cells.get(name, "")).lower() not in _BLANKS), None)

    def tokens(self, *names: str) -> int | None:
        if (text := self.text(*names)) is None:
            return None
        is_grouped = re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text) and self._spelling.decimal_mark not in {*text}
        number = Decimal(re.sub(r"\D", "", text)) if is_grouped else self._number(text)
        if number < 0:
            raise BadCellError(f"the count {text!r} is negative. Export the bill again")
        return round(number)

    def dollars(self, *names: str) -> Decimal | None:
        if (text := self.text(*names)) is None:
            return None
        currency = self.text("currency", "amountcurrency", "billingcurrency") or "usd"
        sign = re.search(
            r"[€£¥₹₩¢]|(?<!#)\b[A-Z]{3}\b|\b[A-Z]+\$", _DOLLAR_SIGNS.sub("", text) if "US" in text else text
        )
        if sign or _DOLLAR_SIGNS.sub("", currency):
            raise BadCellError(
                f"the currency is {sign[0] if sign else currency}, and only USD is read. Convert the amounts"
            )
        return self._number(_DOLLAR_SIGNS.sub("", text))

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
            if (number := Decimal(plain)).is_finite() and abs(number) < _MAX_AMOUNT:
                return number
        except InvalidOperation:
            pass
        raise BadCellError(f"{text[:40]!r} is not a number. Correct or remove this row")


@lru_cache(maxsize=4096)
def _time_ns(text: str, is_day_first: bool | None) -> int:
    if seconds := re.fullmatch(r"(\d{10})(000|[.,]0+)?", re.sub(r"[\s',.](?=\d{3}\b)", "", text)):
        return int(seconds[1]) * 10**9
    order = _DAY_AND_MONTH.match(text)
    if order and is_day_first is None and int(order[1]) != int(order[3]):
        raise BadCellError(f"{text!r} could have its day or its month first. Write dates like 2026-06-30")
    try:
        # Two defaults show whether the text has a whole date of its own.
        one, other = (
            parser.parse(text, default=datetime(year, month, day, tzinfo=UTC), dayfirst=bool(order and is_day_first))
            for year, month, day in ((2000, 1, 1), (2004, 3, 2))
        )
        if one == other and 2015 <= one.year < 2200:
            return nanoseconds(one)
    except (ValueError, OverflowError):
        pass
    raise BadCellError(f"{text[:40]!r} is not a date. Write dates like 2026-06-30")
