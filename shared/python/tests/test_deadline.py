from collections import defaultdict
from datetime import timedelta

import pytest
from support import NOW

from useby import EXTENSION_URI, current_deadline, deadline_scope, read_stamp


@pytest.mark.parametrize(
    ("text", "microseconds"),
    [
        ("2030-01-02T15:04:05Z", 0),
        ("2030-01-02 15:04:05.5z", 500_000),
        ("2030-01-02t10:34:05.123456789-04:30", 123_456),
    ],
)
def test_a_stamp_is_read(text, microseconds):
    assert read_stamp({EXTENSION_URI: {"usefulBy": text, "other": 1}}) == NOW + timedelta(microseconds=microseconds)


@pytest.mark.parametrize("metadata", [None, {}, {EXTENSION_URI: None}, {EXTENSION_URI: {"parent": {}}}])
def test_no_stamp(metadata):
    assert read_stamp(metadata) is None


def test_reading_adds_no_key_to_a_mapping_that_acts_as_a_struct_does():
    metadata = defaultdict(dict)
    assert (read_stamp(metadata), metadata) == (None, {})


@pytest.mark.parametrize("stamp", ["2030-01-02T15:04:05Z", [], {}, {"usefulBy": 1893596645}, {"usefulBy": ""}])
def test_a_stamp_of_another_form_is_refused(stamp):
    with pytest.raises(ValueError, match="not of the form"):
        read_stamp({EXTENSION_URI: stamp})


@pytest.mark.parametrize(
    "text",
    [
        "2030-01-02T15:04:05",
        "2030-01-02",
        "20300102T150405Z",
        "2030-02-30T15:04:05Z",
        "2030-01-02T24:00:00Z",
        "2030-01-02T15:04:05+0100",
        "2030-01-02T15:04:05Z\n",
        "1999-12-31T23:59:59Z",
        "2201-01-01T00:00:00Z",
    ],
)
def test_a_malformed_or_implausible_time_is_refused(text):
    with pytest.raises(ValueError, match="^usefulBy .* is not a"):
        read_stamp({EXTENSION_URI: {"usefulBy": text}})


def test_a_scope_sets_clears_and_restores_the_deadline():
    with deadline_scope(NOW):
        with deadline_scope(None):
            assert current_deadline() is None
        assert current_deadline() == NOW
    assert current_deadline() is None
    with pytest.raises(ValueError, match="no time zone"), deadline_scope(NOW.replace(tzinfo=None)):
        pass
