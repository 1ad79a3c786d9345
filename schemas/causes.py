"""Why a trace or a unit does not count toward a figure. SQL has each of these as a macro, such as cause.no_root()."""

from enum import StrEnum


class LeftOut(StrEnum):
    ENVIRONMENT = "environment"
    EXCLUDED = "excluded"
    PENDING = "pending"
    NO_MODEL_CALL = "no model call"
    OUTSIDE_UNIT_SPAN = "outside unit_span"
    EARLIER_MODEL = "earlier model"
    CALLS_LOST = "calls lost"
    NO_ROOT = "no root"
    STORED_WITHOUT_UNIT_KEY = "stored without unit_key"
    SPLIT = "split"  # a trace whose calls are all in its unit_span subtrees; never shown


# These would have been units, had all their spans been kept, so they count against coverage. With the remedy of each.
LOST_UNITS = {
    LeftOut.CALLS_LOST: 'seem to have lost their calls: see callshape doctor, or set calls = "optional"',
    LeftOut.NO_ROOT: "have no root and could be of several workloads: export root spans, or add a rule",
    LeftOut.STORED_WITHOUT_UNIT_KEY: "were stored before their unit_key was configured: ingest them again",
}
