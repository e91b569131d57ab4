"""One small agent, written on each SDK in its usual way. It knows nothing of toolchat.

The arguments are the name of one of the functions below, and the model.
"""

import json
import sys

QUESTION = "Where is parcel 1042?"
NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}


def track(number: int) -> str:
    """Find where a parcel is now."""
    print(f"ran track {number}")
    return f"Parcel {number} is in Nairobi."


def discard(number: int) -> str:
    """Throw a parcel away."""
    print(f"ran discard {number}")
    return "Gone."


TOOLS = {"track": track, "discard": discard}


def define(schema_key):
    return [
        {"name": name, "description": function.__doc__, schema_key: NUMBER}
        for name, function in TOOLS.items()
    ]


def openai_chat(model):
    from openai import OpenAI

    client = OpenAI()
    tools = [{"type": "function", "function": each} for each in define("parameters")]
    messages = [{"role": "user", "content": QUESTION}]
    while True:
        with client.chat.completions.stream(model=model, messages=messages, tools=tools) as stream:
            message = stream.get_final_completion().choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_responses(model):
    """The server holds the history, so each request has only what is new."""
    from openai import OpenAI

    client = OpenAI()
    tools = [{"type": "function", **each} for each in define("parameters")]
    fields = {"input": QUESTION}
    while True:
        response = client.responses.create(model=model, tools=tools, **fields)
        results = []
        for call in response.output:
            if call.type == "function_call":
                result = TOOLS[call.name](**json.loads(call.arguments))
                results.append(
                    {"type": "function_call_output", "call_id": call.call_id, "output": result}
                )
        if not results:
            return response.output_text
        fields = {"input": results, "previous_response_id": response.id}


def anthropic_messages(model):
    from anthropic import Anthropic

    client = Anthropic()
    fields = {"model": model, "max_tokens": 200, "tools": define("input_schema")}
    messages = [{"role": "user", "content": QUESTION}]
    while True:
        with client.messages.stream(messages=messages, **fields) as stream:
            message = stream.get_final_message()
        results = []
        for call in message.content:
            if call.type == "tool_use":
                result = TOOLS[call.name](**call.input)
                results.append({"type": "tool_result", "tool_use_id": call.id, "content": result})
        if not results:
            return message.content[-1].text
        messages.append({"role": "assistant", "content": message.content})
        messages.append({"role": "user", "content": results})


def pydantic_ai(model):
    from pydantic_ai import Agent

    agent = Agent(f"openai-responses:{model}", tools=list(TOOLS.values()))
    return agent.run_sync(QUESTION).output


def openai_agents(model):
    from agents import Agent, Runner, function_tool

    agent = Agent("clerk", model=model, tools=[function_tool(each) for each in TOOLS.values()])
    return Runner.run_sync(agent, QUESTION).final_output


def langchain(model):
    from langchain.agents import create_agent

    agent = create_agent(f"openai:{model}", tools=list(TOOLS.values()))
    return agent.invoke({"messages": [("user", QUESTION)]})["messages"][-1].text


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]))
