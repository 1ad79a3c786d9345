"""Times as spans and the store hold them: nanoseconds since 1970."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY_NS = 86_400 * 10**9
_MICROSECOND = timedelta(microseconds=1)


def nanoseconds(moment: datetime) -> int:
    """Nanoseconds since 1970. A time without a zone is taken as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // _MICROSECOND * 1000


def moment_of(time_ns: int) -> datetime:
    """The time as a datetime. Rounded up, so that a window that ends there includes it."""
    return EPOCH - -time_ns // 1000 * _MICROSECOND


def start_of(time_ns: int) -> datetime:
    """The time as a datetime. Rounded down, so that a period that starts there includes it."""
    return EPOCH + time_ns // 1000 * _MICROSECOND
