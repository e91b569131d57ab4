"""The approval dialog. No run of typed or pasted text can decide it."""

from toolchat.ui.dialogs.approval.dialog import ApprovalDialog
from toolchat.ui.dialogs.approval.over_chat import ChatParts

__all__ = ["ApprovalDialog", "ChatParts"]
