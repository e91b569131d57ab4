from tests.support.server import answer
from toolchat.core.forms import FormAnswer


async def send_line(world, conversation, line):
    """Send a line as the chat does, and return the messages after the system prompt."""
    offerings = world.workspace.offerings
    message = await offerings.read_prompt(line)
    if message is None:
        files = await world.workspace.read_attachments(line)
        message = await offerings.attach_resources(line, files)
    world.server.play(answer("ok"))
    await conversation.send(message.text, message.attachments, message.prompt)
    return world.server.last.get("messages", [])[1:]


def fill_forms(world, **values):
    forms = []

    async def fill(form):
        forms.append(form)
        return FormAnswer("accept", values)

    world.workspace.set_form_filler(fill)
    return forms
