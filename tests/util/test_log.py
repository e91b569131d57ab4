import pytest

from tests.support.environment import KEY, write_file
from toolchat.util.log import MAX_ENTRY_CHARS, MAX_FILE_BYTES


@pytest.fixture
def log(environment):
    return environment.log


def raised(message):
    try:
        raise ValueError(message)
    except ValueError as error:
        return error


def test_the_user_is_told_the_error_and_where_the_log_is(log):
    assert log.report(raised("boom")) == (
        "There was an internal error (ValueError: boom). "
        "Its traceback is in ~/data/toolchat/toolchat.log."
    )


def test_an_error_without_words_is_named_by_its_type(log):
    assert "(KeyError)." in log.report(KeyError())


def test_the_log_has_the_traceback(log):
    log.report(raised("boom"))

    assert "raise ValueError(message)" in log.path.read_text()


def test_entries_are_appended(log):
    log.report(raised("first"))
    log.report(raised("second"))

    assert log.path.read_text().count("Traceback") == 2


def test_a_key_is_masked_in_the_log(log):
    log.report(raised(f"bad {KEY}"))

    assert "ValueError: bad [masked key]" in log.path.read_text()


def test_a_key_is_masked_in_the_message(log):
    assert "bad [masked key]" in log.report(raised(f"bad {KEY}"))


def test_cutting_the_message_leaves_no_half_of_a_key(log):
    assert KEY[:10] not in log.report(raised("x" * 170 + KEY))


def test_controls_are_spelled_out_in_the_log(log):
    log.report(raised("\x1b[2J"))

    assert "␛[2J" in log.path.read_text(encoding="utf-8")


def test_a_huge_entry_is_cut(log):
    log.report(raised("x" * 10 * MAX_ENTRY_CHARS))

    assert log.path.stat().st_size < MAX_ENTRY_CHARS + 200


def test_a_full_log_is_set_aside(log):
    write_file(log.path, b"x" * MAX_FILE_BYTES)

    log.report(raised("boom"))

    assert log.path.with_name("toolchat.log.1").read_bytes() == b"x" * MAX_FILE_BYTES
    assert "xxx" not in log.path.read_text()


def test_the_log_never_takes_more_than_two_files_of_bounded_size(log):
    for _ in range(3 * MAX_FILE_BYTES // MAX_ENTRY_CHARS):
        log.report(raised("x" * MAX_ENTRY_CHARS))

    sizes = [file.stat().st_size for file in log.path.parent.iterdir()]
    assert len(sizes) == 2
    assert max(sizes) <= MAX_FILE_BYTES


def test_the_log_is_in_a_private_folder(log):
    log.report(raised("boom"))

    assert log.path.parent.stat().st_mode & 0o777 == 0o700


def test_a_log_that_cannot_be_written_is_said_so(log):
    log.path.mkdir(parents=True)

    assert "Its traceback could not be logged" in log.report(raised("boom"))
