"""One call, `lab__echo(text="hi")`, as each model family writes it."""

ARGUMENTS = '{"text": "hi"}'
ENVELOPE = f'{{"name": "lab__echo", "arguments": {ARGUMENTS}}}'
FUNCTION = "<function=lab__echo>\n<parameter=text>\nhi\n</parameter>\n</function>"
INVOKE = '<invoke name="lab__echo">\n<parameter name="text">hi</parameter>\n</invoke>'
KIMI = f"<|tool_call_begin|>functions.lab__echo:0<|tool_call_argument_begin|>{ARGUMENTS}"


def dsml(outer, space=""):
    prefix = f"｜DSML｜{space}"
    return (
        f'<{prefix}{outer}>\n<{prefix}invoke name="lab__echo">\n'
        f'<{prefix}parameter name="text" string="true">hi</{prefix}parameter>\n'
        f"</{prefix}invoke>\n</{prefix}{outer}>"
    )


def deepseek(call):
    return (
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
    )


READ = [
    ("Hermes JSON", f"<tool_call>\n{ENVELOPE}\n</tool_call>"),
    ("Hermes JSON", "<tool_call>{'name': 'lab__echo', 'arguments': {'text': 'hi'}}</tool_call>"),
    ("Qwen XML", f"<tool_call>\n{FUNCTION}\n</tool_call>"),
    ("Qwen XML", FUNCTION),
    ("Seed XML", f"<seed:tool_call>\n{FUNCTION}\n</seed:tool_call>"),
    ("Llama function tag", f"<function=lab__echo>{ARGUMENTS}</function>"),
    ("Llama function tag", f"<function=lab__echo{ARGUMENTS}</function>"),
    (
        "GLM XML",
        "<tool_call>lab__echo\n<arg_key>text</arg_key>\n<arg_value>hi</arg_value>\n</tool_call>",
    ),
    ("MiniMax XML", f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>"),
    ("invoke XML", f"<function_calls>\n{INVOKE}\n</function_calls>"),
    ("invoke XML", INVOKE),
    ("DeepSeek V3.2 DSML", dsml("function_calls")),
    ("DeepSeek V4 DSML", dsml("tool_calls")),
    ("DeepSeek V4.1 DSML", dsml("calls", " ")),
    ("DeepSeek V3", deepseek(f"function<｜tool▁sep｜>lab__echo\n```json\n{ARGUMENTS}\n```")),
    ("DeepSeek V3.1", deepseek(f"lab__echo<｜tool▁sep｜>{ARGUMENTS}")),
    ("Kimi K2", f"<|tool_calls_section_begin|>{KIMI}<|tool_call_end|><|tool_calls_section_end|>"),
    ("Gemma 4", '<|tool_call>call:lab__echo{text:<|"|>hi<|"|>}<tool_call|>'),
    (
        "FunctionGemma",
        "<start_function_call>call:lab__echo{text:<escape>hi<escape>}<end_function_call>",
    ),
    (
        "Command R",
        '<|START_ACTION|>[\n{"tool_call_id": "0", "tool_name": "lab__echo", '
        f'"parameters": {ARGUMENTS}}}\n]<|END_ACTION|>',
    ),
    ("LFM", '<|tool_call_start|>[lab__echo(text="hi")]<|tool_call_end|>'),
    ("LFM", f"<|tool_call_start|>[{ENVELOPE}]<|tool_call_end|>"),
    ("Apertus", f'<|tools_prefix|>[{{"lab__echo": {ARGUMENTS}}}]<|tools_suffix|>'),
    ("Granite JSON", f"<tool_call>[{ENVELOPE}]</tool_call>"),
    ("JSON in tags", f"<TOOLCALL>[{ENVELOPE}]</TOOLCALL>"),
]

UNREAD = [
    ("Harmony", f"<|channel|>commentary to=functions.lab__echo <|message|>{ARGUMENTS}"),
    ("Harmony", f"analysisWe need it.assistantcommentary to=functions.lab__echo json{ARGUMENTS}"),
    ("Mistral", f"[TOOL_CALLS] [{ENVELOPE}]"),
    ("Mistral", f"[TOOL_CALLS]lab__echo{ARGUMENTS}"),
    ("Mistral", f"[TOOL_CALLS]lab__echo[ARGS]{ARGUMENTS}"),
    ("Mistral", f"[TOOL_CALLS]lab__echo[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}"),
    ("Llama python_tag", f"<|python_tag|>{ENVELOPE}"),
    ("Llama python_tag", '<|python_tag|>brave_search.call(query="hi")'),
    ("Llama pythonic", '<|python_start|>[lab__echo(text="hi")]<|python_end|>'),
    ("Granite JSON", f"<|tool_call|>[{ENVELOPE}]"),
    ("Phi functools", f"functools[{ENVELOPE}]"),
    ("InternLM", f"<|action_start|><|plugin|>\n{ENVELOPE}<|action_end|>"),
    ("Kimi K3", '<|open|>tools<|sep|><|open|>call tool="lab__echo" index="1"<|sep|>'),
    ("MiniCPM XML", '<function name="lab__echo"><param name="text">hi</param></function>'),
    ("Gemini tool_code", '```tool_code\nprint(default_api.lab__echo(text="hi"))\n```'),
    ("Gemini tool_code", 'tool_code\nprint(default_api.lab__echo(text="hi"))'),
    ("tool-call tags", "<ifm|tool_call>lab__echo\n<ifm|arg_key>text</ifm|arg_key>"),
    ("tool-call tags", f"[x]<|plamo:begin_tool_request:plamo|>{ENVELOPE}"),
    ("tool-call tags", "<name>lab__echo\n<parameter=text>\nhi\n</parameter>\n</function>"),
    ("unknown format", '[TOOL_CALL]\n{tool => "lab__echo", args => { --text "hi" }}\n[/TOOL_CALL]'),
    ("unknown format", '<|open|>toolscall tool="lab__echo" index="1"<|sep|><|open|>argument'),
    ("unknown format", "<|use|>lab.echo\ntext: hi<|done|>"),
    ("pythonic list", '[lab__echo(text="hi"), lab__count()]'),
    ("Python call", 'lab.echo(text="hi")'),
    ("name and JSON", f"lab__echo{ARGUMENTS}"),
    ("Gemma 4", "call:lab__echo{text:hi}"),
    ("Kimi K2", f"functions.lab__echo:0{ARGUMENTS}"),
    ("ReAct", f"Action: lab__echo\nAction Input: {ARGUMENTS}"),
    ("XML", "<lab__echo>\n<text>hi</text>\n</lab__echo>"),
    ("JSON", ENVELOPE),
    ("JSON", f"[{ENVELOPE}]"),
    ("JSON", f"{ENVELOPE}\n{ENVELOPE}"),
    ("JSON", f"<tools>\n{ENVELOPE}\n</tools>"),
    ("JSON", f"```json\n{ENVELOPE}\n```"),
    ("JSON", f'{{"type": "function", "name": "echo", "parameters": {ARGUMENTS}}}'),
    ("JSON", f'{{"arguments": {ARGUMENTS}, "name": "functions.lab__echo"}}'),
    ("JSON", f'{{"tool_calls": [{{"id": "1", "type": "function", "function": {ENVELOPE}}}]}}'),
    ("JSON", '{"name": "lab__echo", "parameters": {"text": "cut sho'),
]
