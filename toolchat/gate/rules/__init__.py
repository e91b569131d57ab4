"""What a rule means. An allow rule must cover all that a call touches; a deny rule, any of it.

Each kind of target has a module, whose `allows` is narrow and whose `denies` is wide.
"""
