"""Everything that toolchat takes from the user's account, as one value that is passed in."""

import os
from collections.abc import Mapping

from toolchat.util.folders import Folders
from toolchat.util.log import ErrorLog
from toolchat.util.masking import Masker


class Environment:
    """The variables and folders of one run, with the masker and the log that follow from them.

    Only the entry point calls `current`. A test makes its own, and so never touches the real ones.
    """

    def __init__(self, variables: Mapping[str, str], folders: Folders) -> None:
        self.variables = variables
        self.folders = folders
        self.masker = Masker(variables)
        self.log = ErrorLog(folders, self.masker)

    @classmethod
    def current(cls) -> "Environment":
        return cls(dict(os.environ), Folders.of_current_user())
