"""The formats that have tags or tokens of their own. Text mode and the leak check share this table.

The formats and the names of their parsers are those of vLLM's and SGLang's tool parsers.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from toolchat.dialects.text_calls import readers
from toolchat.dialects.text_calls.readers import NAME, XML_PREFIX, WrittenCall

MAX_START_CHARS = 300


@dataclass(frozen=True)
class CallFormat:
    name: str
    parser: str
    """This is the value of vLLM's `--tool-call-parser`, if one fits."""
    start: str
    """This pattern follows the opening tag. It tells a call from talk about the tag."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """These are opening tags, each with its closing tag. With none, `start` stands alone."""
    read: Callable[[str], Iterator[WrittenCall]] | None = None
    """Text mode reads what is between the tags with this. It may raise ArgumentsError."""
    clue: str = ""
    """Every call of a format with no tags holds this text."""

    def may_be_in(self, text: str) -> bool:
        """Rule a text out in far less time than compiling `sign`, or searching with it, takes."""
        # Looking for one character is quicker still.
        return any(clue[:1] in text and clue in text for clue in self.tags or [self.clue])

    @cached_property
    def sign(self) -> re.Pattern[str]:
        """This matches the beginning of a call."""
        if not self.tags:
            return re.compile(self.start)
        openers = "|".join(map(re.escape, self.tags))
        return re.compile(rf"(?:{openers})\s*+{self.start}")


def _xml_tags(*names: str) -> dict[str, str]:
    return {f"<{name}>": f"</{name}>" for name in names}


_OBJECT = r"""\{\s*+["']"""
_LIST = rf"\[\s*+{_OBJECT}"
_JSON = rf"(?:\[\s*+)?{_OBJECT}"
_PYTHON = rf"\[?{NAME}\("
_FUNCTION = rf"<function={NAME}>"
_INVOKE = rf"""<{XML_PREFIX}invoke name=["']?{NAME}["'>]"""
_DEEPSEEK_TAGS = {"<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>"}
_LFM_TAGS = {"<|tool_call_start|>": "<|tool_call_end|>"}

HERMES = CallFormat("Hermes JSON", "hermes", _OBJECT, _xml_tags("tool_call"), readers.read_json)

# Text mode reads these, since a closing tag shows that the call is whole.
READ_FORMATS = (
    HERMES,
    CallFormat(
        "Qwen XML",
        "qwen3_coder",
        _FUNCTION,
        _xml_tags("tool_call", "zyphra_tool_call"),
        readers.read_function_xml,
    ),
    CallFormat(
        "Seed XML", "seed_oss", _FUNCTION, _xml_tags("seed:tool_call"), readers.read_function_xml
    ),
    # Qwen often leaves the outer tag out.
    CallFormat(
        "Qwen XML",
        "qwen3_coder",
        rf"{NAME}>\s*+<(?:parameter=|/function>)",
        {"<function=": "</function>"},
        readers.read_lone_function_xml,
    ),
    CallFormat(
        "Llama function tag",
        "",
        rf"{NAME}[>=]?\s*+\{{",
        {"<function=": "</function>"},
        readers.read_function_json,
    ),
    CallFormat(
        "GLM XML",
        "glm45",
        rf"{NAME}\s*+<arg_key>",
        _xml_tags("tool_call"),
        readers.read_key_value_xml,
    ),
    CallFormat(
        "MiniMax XML",
        "minimax_m2",
        _INVOKE,
        _xml_tags("minimax:tool_call"),
        readers.read_invoke_xml,
    ),
    CallFormat(
        "DeepSeek V3.2 DSML",
        "deepseek_v32",
        _INVOKE,
        _xml_tags("｜DSML｜function_calls"),
        readers.read_invoke_xml,
    ),
    CallFormat(
        "DeepSeek V4 DSML",
        "deepseek_v4",
        _INVOKE,
        _xml_tags("｜DSML｜tool_calls"),
        readers.read_invoke_xml,
    ),
    CallFormat(
        "DeepSeek V4.1 DSML",
        "deepseek_v41",
        _INVOKE,
        _xml_tags("｜DSML｜ calls"),
        readers.read_invoke_xml,
    ),
    CallFormat(
        "invoke XML",
        "",
        _INVOKE,
        _xml_tags(
            "function_calls",
            "tool_call",
            "tool_calls",
            "atem:function_calls",
            "dots_function_call",
            "ernie:tool_call",
        ),
        readers.read_invoke_xml,
    ),
    CallFormat(
        "invoke XML",
        "",
        rf"""["']?{NAME}["']?>\s*+<(?:parameter |/invoke>)""",
        {"<invoke name=": "</invoke>"},
        readers.read_lone_invoke_xml,
    ),
    CallFormat(
        "DeepSeek V3",
        "deepseek_v3",
        "<｜tool▁call▁begin｜>function<",
        _DEEPSEEK_TAGS,
        readers.read_deepseek,
    ),
    CallFormat(
        "DeepSeek V3.1",
        "deepseek_v31",
        rf"<｜tool▁call▁begin｜>{NAME}<",
        _DEEPSEEK_TAGS,
        readers.read_deepseek,
    ),
    CallFormat(
        "Kimi K2",
        "kimi_k2",
        r"<\|tool_call_begin\|>",
        {"<|tool_calls_section_begin|>": "<|tool_calls_section_end|>"},
        readers.read_kimi,
    ),
    CallFormat(
        "Gemma 4",
        "gemma4",
        rf"call:{NAME}\{{",
        {"<|tool_call>": "<tool_call|>"},
        readers.read_gemma,
    ),
    CallFormat(
        "FunctionGemma",
        "functiongemma",
        rf"call:{NAME}\{{",
        {"<start_function_call>": "<end_function_call>"},
        readers.read_gemma,
    ),
    CallFormat(
        "Command R",
        "cohere_command3",
        _JSON,
        {"<|START_ACTION|>": "<|END_ACTION|>"},
        readers.read_json,
    ),
    CallFormat("LFM", "lfm2", _PYTHON, _LFM_TAGS, readers.read_python),
    CallFormat("LFM", "lfm2", _JSON, _LFM_TAGS, readers.read_json),
    CallFormat(
        "Apertus",
        "apertus",
        _LIST,
        {"<|tools_prefix|>": "<|tools_suffix|>"},
        readers.read_keyed_json,
    ),
    CallFormat("Granite JSON", "granite", _LIST, _xml_tags("tool_call"), readers.read_json),
    CallFormat(
        "JSON in tags",
        "",
        _JSON,
        _xml_tags("tool_calls", "function_call", "function_calls", "longcat_tool_call", "TOOLCALL"),
        readers.read_json,
    ),
)

_CALL_WORD = r"(?:(?:tool|function)s?[_▁\- ]?(?:call|use|request|code|invo)|TOOL_?CALL)"
_CALL_TAG = rf"<(?!/)(?>[^<>\n]{{0,24}}?{_CALL_WORD})[^<>\n]{{0,80}}+>"


def _unread(name: str, parser: str, clue: str, rest: str) -> CallFormat:
    """Make a format whose calls begin with the literal `clue`, and go on as `rest` matches."""
    return CallFormat(name, parser, re.escape(clue) + rest, clue=clue)


# These are only recognized. Most end where the reply does, so nothing shows that they are whole.
UNREAD_FORMATS = (
    _unread("Harmony", "openai", "to=functions.", r"\w"),
    _unread("Harmony", "openai", "<|channel|>", r"\w{1,16}+ ?to=\w"),
    _unread("Mistral", "mistral", "[TOOL_CALLS]", rf"\s*+(?:{_JSON}|{NAME}\s?[\[{{])"),
    _unread("Llama python_tag", "llama3_json", "<|python_tag|>", rf"\s*+(?:{_JSON}|{_PYTHON})"),
    _unread("Llama pythonic", "llama4_pythonic", "<|python_start|>", rf"\s*+{_PYTHON}"),
    _unread("Granite JSON", "granite", "<|tool_call|>", rf"\s*+{_JSON}"),
    _unread("Phi functools", "phi4_mini_json", "functools", f" ?{_LIST}"),
    _unread("InternLM", "internlm", "<|action_start|>", r" ?<\|plugin\|>"),
    _unread("Kimi K3", "kimi_k3", '<|open|>call tool="', ""),
    _unread("Gemini tool_code", "", "print(default_api.", rf"{NAME}\("),
    CallFormat("invoke XML", "", rf"{_INVOKE}>?\s*+(?:<|\]<)", clue="invoke name="),
    _unread("MiniCPM XML", "minicpm5", '<function name="', rf'{NAME}">\s*+<param '),
    _unread("toolchat's marker", "", "<tool>", rf"\s*+{NAME}\("),
    # These stand for the families that are not listed, and for calls that a server has mangled.
    CallFormat(
        "tool-call tags",
        "",
        rf"{_CALL_TAG}\s*+(?:{_JSON}|<[^/]|\[?[\w.:\-]{{1,128}}+\n?(?:[({{]|<[^/]))",
        clue="<",
    ),
    CallFormat("tool-call tags", "", rf"{_CALL_TAG}\s*+\Z", clue="<"),
    _unread("tool-call tags", "", "</parameter>", r"\s*+</(?:function|invoke)>"),
    _unread("tool-call tags", "", "</arg_key>", r"\s*+<arg_value>"),
    CallFormat("tool-call tags", "", r"\}\s*+</tool_call>", clue="</tool_call>"),
)

OPENING_TAGS = frozenset(tag for each in READ_FORMATS for tag in each.tags)

# The families whose calls are read reason between these tags, and may rehearse a call there.
REASONING_TAGS = {
    "<seed:think>": "</seed:think>",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<longcat_think>": "</longcat_think>",
}


def match_start(text: str, position: int) -> tuple[CallFormat, str] | None:
    """Return the format of the call that begins here, with its tool's name if that comes early."""
    for each in READ_FORMATS:
        found = each.sign.match(text, position, position + MAX_START_CHARS)
        if found:
            return each, found.groupdict().get("name", "")
    return None
