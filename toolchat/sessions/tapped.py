"""Tells the sessions of a tapped program from the user's own chats."""

from toolchat.core import events as ev

# This is a condition on `sessions`. One that the user has gone on in is the user's. A quote in a
# body is escaped, so only the event's own field can match; `json_extract` would fail on damage.
IS_TAPPED = f"""coalesce((
    SELECT instr(data, '"sender": "program"') OR instr(data, '"sender": "relay"')
    FROM events WHERE session = sessions.id AND kind = '{ev.RequestSent.kind}'
    ORDER BY id DESC LIMIT 1
), FALSE)"""
