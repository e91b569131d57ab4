"""A custom tool's grammar, compiled at load and checked before each run."""

from toolchat.plugin import Grammar, ToolError
from toolchat.text import one_line


class GrammarCheck:
    def __init__(self, grammar: Grammar) -> None:
        from llguidance import LLMatcher

        compile_grammar = LLMatcher.grammar_from_lark if grammar.syntax == "lark" else LLMatcher.grammar_from_regex
        self._compiled = compile_grammar(grammar.definition)
        problem = LLMatcher.validate_grammar(self._compiled)
        self.problem = problem and f"its grammar does not compile: {one_line(problem, 300)}"

    def check(self, text: str) -> None:
        from llguidance import LLMatcher, LLTokenizer

        data = text.encode()
        matcher = LLMatcher(LLTokenizer("byte"), self._compiled, log_level=0)
        matched = matcher.try_consume_tokens(list(data))  # With this tokenizer a byte is its own token.
        if matched < len(data):
            before, after = (part.decode(errors="ignore") for part in (data[:matched], data[matched:]))
            raise ToolError(f"the input leaves the tool's grammar at character {len(before) + 1}: {after[:40]!r}")
        if not matcher.is_accepting():
            raise ToolError("the input ends before the tool's grammar is complete")
