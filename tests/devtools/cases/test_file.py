import json
import random
from base64 import b64encode

import pytest

from tests.support.environment import KEY, write_file
from toolchat.core.approval import MadeUpResult
from toolchat.core.errors import ConfigError
from toolchat.core.events import Media
from toolchat.core.tools import ToolSpec
from toolchat.devtools.cases.case import Case, StubbedCall, Words
from toolchat.devtools.cases.reading import read_cases
from toolchat.devtools.cases.saving import NameTakenError, save_case
from toolchat.dialects.request_files.reader import read_request_file
from toolchat.sdk.exact_json import read_json
from toolchat.util.masking import Masker

TOOLS = [ToolSpec(name="lab.send", description="Send a message.", parameters={})]
FIRST = '[[case]]\nprompt = "Hi"\n[[case.calls]]\ntool = "lab.send"\n\n[[case]]\n'
PICTURE = Media("image/png", b64encode(b"\x89PNG\r\n\x1a\n dot").decode(), "../dot.png")
REQUEST = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]})
PIECES = ["\n", "\r\n", "'''", '"""', "\\", "\\n", "\x1b", "\x7f", "é", " ", "#", "'", "[[case]]\n"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.toml"


def test_any_text_is_read_back_as_it_was_saved(path):
    chance = random.Random(18)
    cases = []
    for number in range(40):
        text = "".join(chance.choices(PIECES, k=chance.randrange(7)))
        call = StubbedCall("lab.send", {text: [text]}, MadeUpResult(text, is_error=True))
        history = [Words("user", text), call, Words("assistant", text)]
        cases.append(Case(text, name=str(number), system=text, history=history, calls=[call]))
        save_case(path, cases[-1], str)

    assert read_cases(path, TOOLS) == cases


@pytest.mark.parametrize(
    "written", ['{"a": null, "b": [null]}', '{"a": 0.12345678901234567890123}', '{"a": 1e400}']
)
def test_nulls_and_every_digit_are_kept(path, written):
    case = Case("Hi", "lab.send", read_json(written))

    save_case(path, case, str)

    assert read_cases(path, TOOLS) == [case]


def test_a_picture_is_kept_beside_the_file(path):
    save_case(path, Case("Hi", history=[Words("user", "Look", [PICTURE])]), str)

    [picture] = read_cases(path, TOOLS)[0].history[0].media
    assert picture.base64 == PICTURE.base64
    assert (path.parent / "cases.files" / picture.name).is_file()


def test_a_key_is_never_written(path):
    masker = Masker({})
    masker.add(KEY)
    call = StubbedCall("lab.send", {"to": [KEY]}, MadeUpResult(KEY))

    save_case(path, Case(KEY, system=KEY, history=[call], calls=[call]), masker.mask)
    request = read_request_file(REQUEST.replace("Hi", KEY), None, str)
    save_case(path, Case(name="Mine", request=request), masker.mask)

    [beside] = (path.parent / "cases.files").iterdir()
    assert KEY not in path.read_text() + beside.read_text()


def test_a_file_from_windows_keeps_its_comments_bom_and_line_endings(path):
    before = b'\xef\xbb\xbf# Mine\r\n[[case]]\r\nprompt = "Hi"  # short\r\n'
    write_file(path, before)

    save_case(path, Case("Mail\nAda", "lab.send"), str)

    assert path.read_bytes().startswith(before)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert read_cases(path, TOOLS) == [Case("Hi"), Case("Mail\nAda", "lab.send")]


def test_a_case_of_the_same_name_is_replaced_only_on_request(path):
    write_file(path, f'{FIRST[:-9]}# Next\n[[case]]\nprompt = "Bye"\n')
    with pytest.raises(NameTakenError):
        save_case(path, Case("Hi"), str)

    save_case(path, Case("Hi"), str, replaces=True)

    assert path.read_text() == '[[case]]\nprompt = "Hi"\n\n# Next\n[[case]]\nprompt = "Bye"\n'


def test_a_file_that_a_replaced_case_leaves_behind_is_named(path):
    save_case(path, Case("Hi", history=[Words("user", "Look", [PICTURE])]), str)
    [picture] = (path.parent / "cases.files").iterdir()

    saved = save_case(path, Case("Hi"), str, replaces=True)

    assert saved.warnings == [f"The file no longer uses cases.files/{picture.name}."]


def test_a_case_that_is_saved_through_a_link_keeps_its_picture(path):
    target = write_file(path.parent / "shared" / "all.toml", "")
    path.symlink_to(target)

    save_case(path, Case("Hi", history=[Words("user", "Look", [PICTURE])]), str)

    assert read_cases(target, TOOLS)[0].history[0].media[0].base64 == PICTURE.base64


@pytest.mark.parametrize(
    ("key", "content"),
    [
        ('history = [{ user = "", attachments = ["NAME"] }]', "%PDF-1.7"),
        ('definitions = "NAME"', '{"name": "bank", "password": "hunter2"}'),
        ('request = "NAME"', REQUEST),
        ('request = "curl.sh"', REQUEST),
    ],
    ids=["attachment", "definitions", "request", "curl"],
)
@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("../fixtures/file", None),
        ("../../private", "is outside the workspace"),
        ("link", "is outside the workspace"),
        ("credentials.json", "may hold credentials"),
    ],
)
def test_a_case_names_only_files_of_the_project_that_are_no_secret(
    tmp_path, key, content, name, problem
):
    workspace = tmp_path / "work"
    folder = workspace / "tests"
    path = write_file(folder / "cases.toml", f'[[case]]\nprompt = ""\n{key.replace("NAME", name)}')
    write_file(folder / "curl.sh", f"curl http://localhost/v1/chat/completions -d @{name}")
    for file in (workspace / "fixtures/file", tmp_path / "private", folder / "credentials.json"):
        write_file(file, content)
    (folder / "link").symlink_to(tmp_path / "private")

    if problem is None:
        assert len(read_cases(path, TOOLS, workspace)) == 1
    else:
        with pytest.raises(ConfigError, match=problem):
            read_cases(path, TOOLS, workspace)


def test_the_request_of_a_case_about_secrets_is_not_taken_for_one(path):
    request = read_request_file(REQUEST, None, str)

    save_case(path, Case(name="List my secrets", request=request), str)

    assert read_cases(path, TOOLS)[0].request.body == request.body


def test_a_conversation_that_the_server_holds_is_refused(path):
    write_file(path.parent / "r.json", '{"input": "Hi", "conversation": "conv_1"}')
    write_file(path, '[[case]]\nrequest = "r.json"')

    with pytest.raises(ConfigError, match=r"line 2: .*that the server holds"):
        read_cases(path, TOOLS)


@pytest.mark.parametrize("text", ["[project]\n", "[[case]\n", 'case = [{ prompt = "Hi" }]\n'])
def test_a_file_that_cannot_take_a_case_is_left_alone(path, text):
    write_file(path, text)

    with pytest.raises(ConfigError):
        save_case(path, Case("Bye"), str)

    assert path.read_text() == text


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ('prompt = ""\ntool = "lab.sent"', r"line 8: Case 2, tool: no tool is named 'lab\.sent'"),
        ('prompt = ""\ntools = "lab.send"', r"line 8: Case 2, tools: .*list"),
        ('prompt = ""\nnevr = []', "line 8: .*write never"),
        ('prompt = ""\nnever = ["lab.sent"]', "line 8: .*the nearest is lab.send"),
        ('prompt = ""\ntool = "lab.send"\nnever = ["lab.*"]', "line 8: .*forbids"),
        ('prompt = ""\ntools = ["a.*"]\ntools_from = "--tools a"', "line 8: .*with --tools a"),
        ('prompt = ""\ntools = []\ntool = "lab.send"', "line 9: .*is loaded, but"),
        ('prompt = ""\ncalls = [\n{ tool = "lab.send" },\n{ tool = "lab.x" },\n]', "line 10: "),
        ('history = [{ role = "user", content = "Hi" }]', "line 7: .*write { user = "),
        ('tool = "lab.send"', "line 6: .*give it a `prompt`"),
        ('history = [{ assistant = "Hi" }]', "line 6: .*give it a `prompt`"),
        ('request = "gone.json"', "line 7: .*no file"),
        ('prompt = ""\narguments = "[]"', "line 8: .*write a table"),
        ('[[case.history]]\nuser = ""\nattachments = ["cases.toml"]', "line 9: .*is no PNG"),
        ('[[case.history]]\ntool = "a"', "line 7: .*`result` or `error`"),
        (
            'prompt = ""\n[[case.calls]]\ntool = "lab.send"\n[[case.calls]]\ntool = "x"',
            r"line 11: Case 2, call 2, tool",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(path, keys, problem):
    write_file(path, FIRST + keys)

    with pytest.raises(ConfigError, match=problem):
        read_cases(path, TOOLS)


def test_an_empty_file_is_told_how_a_case_starts(path):
    write_file(path, "# None yet\n")

    with pytest.raises(ConfigError, match=r"has no case\. Start one with a line \[\[case\]\]"):
        read_cases(path, TOOLS)


def test_a_tool_that_is_not_loaded_is_told_how_to_load_it(path):
    write_file(path, '[[case]]\nprompt = "Hi"\ntool = "shop.find"\n')

    with pytest.raises(ConfigError, match="--tools and --mcp load more tools"):
        read_cases(path, TOOLS)
