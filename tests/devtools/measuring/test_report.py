from fractions import Fraction

from toolchat.devtools.cases.case import Case
from toolchat.devtools.measuring.report import Report
from toolchat.devtools.measuring.tally import Example, Tally


def list_details(*examples):
    tally = Tally(number=1, case=Case("Hi"), model="mock", planned=2, examples=list(examples))
    tally.instead.update(example.instead for example in examples)
    return Report([[tally]], Fraction(1), str).list_details()


def test_the_details_end_with_the_command_that_opens_a_kept_miss():
    details = list_details(Example("lab.a", ""), Example("lab.b", "", session="3f2a"))

    assert details[-1].endswith("toolchat --resume 3f2a")


def test_a_miss_that_was_not_kept_gets_no_command():
    assert "--resume" not in "".join(list_details(Example("lab.a", "")))


def report_on(*cases, **counts):
    tallies = [
        Tally(number=1, case=Case(each), model="mock", planned=5, **counts) for each in cases
    ]
    return Report([tallies], Fraction(1), str)


def test_with_no_answer_the_total_gives_no_rate():
    assert report_on("Hi", errors=5).write_total() == "No answer, 5 errors"


def test_a_perfect_cases_interval_is_given_only_where_it_is_not_the_models():
    assert len(report_on("Hi", hits=5).list_details()) == 1
    assert report_on("Hi", "Ho", hits=5).list_details()[-1].startswith("A case with 5 of 5 has")
