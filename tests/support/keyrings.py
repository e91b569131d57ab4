import threading


class LockedKeyring:
    """A keyring backend that shows its unlock prompt until `unlock` is called."""

    def __init__(self, value):
        self.reads = 0
        self._value = value
        self._is_unlocked = threading.Event()

    def unlock(self):
        self._is_unlocked.set()

    def get_password(self, service, account):
        self.reads += 1
        self._is_unlocked.wait()
        return self._value
