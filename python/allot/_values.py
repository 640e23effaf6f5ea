"""Python's values, as the options of the commands spell them."""

from __future__ import annotations

import math
import os
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Iterable, Mapping, Union

from allot._errors import Invalid

if TYPE_CHECKING:
    from allot._job import Job

Word = Union[str, int, float, "os.PathLike[str]"]
Option = Union[Word, bool, timedelta, datetime, "Job", Iterable[object], Mapping[str, object], None]


def spelled(value: object) -> object:
    if value is None or isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return f"{math.ceil(value.total_seconds())}s"
    if isinstance(value, datetime):
        return f"@{math.floor(value.timestamp())}"
    if isinstance(value, bytes):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {str(name): spelled(each) for name, each in value.items()}
    if isinstance(value, Iterable):
        return [spelled(each) for each in value]
    return str(value)  # a Job, or one of NumPy's numbers


def words(values: Iterable[Word], what: str) -> list[str]:
    if isinstance(values, (str, bytes, os.PathLike)):
        raise Invalid(f"{what} must be a list of words", 'write ["python", "train.py"], or give shell code as script=')
    return [str(spelled(value)) for value in values]


def indices(array: object) -> object:
    """A range stays short, however many tasks it has."""
    if isinstance(array, (int, str)) or not isinstance(array, Iterable):
        return spelled(array)
    if isinstance(array, range) and array:
        first, last = sorted((array[0], array[-1]))
        return f"{first}-{last}:{abs(array.step)}"
    if text := ",".join(map(str, array)):
        return text
    raise Invalid("the array has no tasks", "give at least one index")
