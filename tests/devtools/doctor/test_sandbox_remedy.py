import pytest

from tests.support.environment import write_file
from toolchat.devtools.doctor.sandbox_remedy import find_remedy
from toolchat.gate.sandbox.bubblewrap import NEEDS_LINUX, NOT_INSTALLED, REFUSED

APPARMOR = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.mark.parametrize(
    ("problem", "files", "remedy"),
    [
        (NEEDS_LINUX, {}, "Linux virtual machine"),
        (NOT_INSTALLED, {APPARMOR: "1\n"}, "apt install bubblewrap"),
        ("bubblewrap does not run: no", {}, "Install bubblewrap again"),
        (REFUSED, {APPARMOR: "1\n"}, "apparmor_parser"),
        (f"{REFUSED}: bwrap: setting up uid map: Permission denied", {}, "apparmor_parser"),
        (REFUSED, {APPARMOR: "1\n", ".dockerenv": ""}, "seccomp=unconfined"),
        (REFUSED, {"proc/sys/user/max_user_namespaces": "0\n"}, "max_user_namespaces=15000"),
        (REFUSED, {"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "userns_clone=1"),
        (REFUSED, {APPARMOR: "0\n"}, "unshare --user"),
    ],
)
def test_the_remedy_fits_the_cause(tmp_path, problem, files, remedy):
    for name, content in files.items():
        write_file(tmp_path / name, content)

    assert remedy in find_remedy(problem, tmp_path)
