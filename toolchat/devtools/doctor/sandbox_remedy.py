"""Says what the user can do when there is no sandbox."""

from pathlib import Path

from toolchat.gate.sandbox.bubblewrap import NEEDS_LINUX, NOT_INSTALLED, REFUSED

_OTHER_SYSTEM = """\
Nothing that can be installed here changes that.
    Commands run with all your rights, so read each one and keep allow rules for shell.run narrow.
    To confine them, run toolchat in a Linux virtual machine, or in a container that is given
    only the workspace."""
_INSTALL = """\
Install it with your package manager:
    sudo apt install bubblewrap    (or dnf install, or pacman -S)"""
_APPARMOR = """\
AppArmor restricts user namespaces, as on Ubuntu 24.04.
    A profile lifts that for bwrap alone, though for every program that runs it:
    printf '%s\\n' 'abi <abi/4.0>,' 'profile bwrap /usr/bin/bwrap flags=(unconfined) {' \\
        '  userns,' '}' | sudo tee /etc/apparmor.d/bwrap
    sudo apparmor_parser -r /etc/apparmor.d/bwrap"""
_CONTAINER = """\
This container forbids the namespaces or mounts that it needs.
    Either let the container be the sandbox, and give it only the workspace, or loosen it:
    docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined \\
        --security-opt systempaths=unconfined ..."""
_SWITCHED_OFF = """\
User namespaces are switched off. Switch them on, and keep the setting in /etc/sysctl.d:
    sudo sysctl -w {}={}"""
_UNKNOWN_REFUSAL = """\
It needs unprivileged user namespaces, which a chroot, a container or a security policy can forbid.
    This shows whether you have them: unshare --user --map-root-user true"""
_REINSTALL = "Install bubblewrap again, and see that `bwrap --version` runs."

_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
# These are bubblewrap's words when AppArmor has taken its capabilities.
_APPARMOR_SYMPTOMS = ("setting up uid map: Permission denied", "Failed RTM_NEWADDR")
# Under each setting is a value that allows user namespaces.
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


def find_remedy(problem: str, root: Path = Path("/")) -> str:
    """Take a `Sandbox.problem`, and look under `root` for its cause. This blocks on the disk."""
    if problem == NEEDS_LINUX:
        return _OTHER_SYSTEM
    if problem == NOT_INSTALLED:
        return _INSTALL
    if not problem.startswith(REFUSED):
        return _REINSTALL

    if any(symptom in problem for symptom in _APPARMOR_SYMPTOMS):
        return _APPARMOR
    # A container shows its host's settings, but cannot change them.
    if any((root / mark).exists() for mark in _CONTAINER_MARKS):
        return _CONTAINER
    for name, value in _SWITCHES.items():
        if _read_setting(name, root) == "0":
            return _SWITCHED_OFF.format(name, value)
    if _read_setting("kernel.apparmor_restrict_unprivileged_userns", root) == "1":
        return _APPARMOR
    return _UNKNOWN_REFUSAL


def _read_setting(name: str, root: Path) -> str | None:
    try:
        return (root / "proc/sys" / name.replace(".", "/")).read_text().strip()
    except OSError:
        return None
