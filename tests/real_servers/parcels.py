"""A turn that needs one call to a user's plugin, since the answer cannot be guessed."""

PLUGIN = '''
@tool(effect="read")
def track(number: int):
    """Find where a parcel is now.

    Args:
        number: The parcel's number.
    """
    return f"Parcel {number} is in Nairobi."
'''
QUESTION = "Where is parcel 1042?"


async def ask_for_parcel(world, **options):
    """Return how the turn ended. Its events are in the world."""
    world.plugin("parcels.py", PLUGIN)
    conversation = await world.conversation(tools=(), **options)
    return await conversation.send(QUESTION)
