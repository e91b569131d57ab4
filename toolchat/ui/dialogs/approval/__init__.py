"""The approval dialog. No run of typed or pasted text can decide it."""

from toolchat.ui.dialogs.approval.dialog import ApprovalDialog, ChatParts

__all__ = ["ApprovalDialog", "ChatParts"]
