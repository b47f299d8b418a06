"""TensorFlow 1's exception classes."""

from typing import Any


class OpError(Exception):
    """A failure while running a graph, or while reading or writing its files."""

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int | None = None) -> None:
        super().__init__(node_def, op, message)
        self.error_code = error_code_from_exception_type(type(self)) if error_code is None else error_code
        self.node_def, self.op, self.message = node_def, op, message

    def __str__(self) -> str:
        return self.message


class AlreadyExistsError(OpError):
    """Something that was to be created is there already."""


class AbortedError(OpError):
    """Something else cut the run short. Scripts catch it, though nothing here raises it."""


class CancelledError(OpError):
    """A queue or a session was closed before the run could finish."""


class DeadlineExceededError(OpError):
    """A run waited for input longer than its options allow."""


class DataLossError(OpError):
    """A file is damaged, truncated or of another kind."""


class FailedPreconditionError(OpError):
    """The session is not in the state that an op needs, as when a variable has no value yet."""


class InternalError(OpError):
    """An evaluator or its driver failed."""


class InvalidArgumentError(OpError):
    """An op was given a value or a shape that it cannot take."""


class NotFoundError(OpError):
    """A file, or an entry in one, does not exist."""


class OutOfRangeError(OpError):
    """An input has run out."""


class PermissionDeniedError(OpError):
    """A file may not be read or written."""


class ResourceExhaustedError(OpError):
    """A tensor does not fit on the device, or a file on the disk."""


class UnavailableError(OpError):
    """The chosen evaluator has no device that works."""


class UnimplementedError(OpError):
    """The op or dtype is not supported here."""


class UnknownError(OpError):
    """A user's callback raised."""


class UnauthenticatedError(OpError):
    """A request lacks credentials. Scripts catch it, though nothing here raises it."""


OK, CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND, ALREADY_EXISTS, PERMISSION_DENIED = range(8)
RESOURCE_EXHAUSTED, FAILED_PRECONDITION, ABORTED, OUT_OF_RANGE, UNIMPLEMENTED, INTERNAL = range(8, 14)
UNAVAILABLE, DATA_LOSS, UNAUTHENTICATED = range(14, 17)

_BY_CODE: dict[int, type[OpError]] = {
    CANCELLED: CancelledError,
    UNKNOWN: UnknownError,
    INVALID_ARGUMENT: InvalidArgumentError,
    DEADLINE_EXCEEDED: DeadlineExceededError,
    NOT_FOUND: NotFoundError,
    ALREADY_EXISTS: AlreadyExistsError,
    PERMISSION_DENIED: PermissionDeniedError,
    RESOURCE_EXHAUSTED: ResourceExhaustedError,
    FAILED_PRECONDITION: FailedPreconditionError,
    ABORTED: AbortedError,
    OUT_OF_RANGE: OutOfRangeError,
    UNIMPLEMENTED: UnimplementedError,
    INTERNAL: InternalError,
    UNAVAILABLE: UnavailableError,
    DATA_LOSS: DataLossError,
    UNAUTHENTICATED: UnauthenticatedError,
}


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The class of the errors that have this `error_code`."""
    return _BY_CODE[error_code]


def error_code_from_exception_type(cls: type) -> int:
    """The `error_code` of the errors of this class."""
    return next((code for code, kind in _BY_CODE.items() if issubclass(cls, kind)), UNKNOWN)
