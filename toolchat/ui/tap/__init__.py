"""The screen of `toolchat tap`. No other launch imports this."""
