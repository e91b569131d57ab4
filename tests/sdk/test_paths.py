import random
from pathlib import Path

import pytest

from toolchat.sdk.paths import PathFilter, is_secret

SECRET = """
    .env .ENV.local .envrc .env-prod .env_local .env.example.local .env.sample.prod id_rsa_dist
    .flaskenv .dev.vars prod.env
    prod.env.local id_rsa id_ed25519_work ssh_host_rsa_key a.pem a.key a.p8 a.p12 a.pfx a.ppk a.jks
    a.keystore a.kdbx .netrc _netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd .dockercfg
    .s3cfg .boto .my.cnf .vault-token .terraformrc kubeconfig credentials credentials.yml
    aws_credentials.csv secrets.yaml secrets.toml secrets.json secrets.prod.yml secrets.txt
    db-secret.yaml client_secret_12-ab.apps.json serviceAccountKey.json a-firebase-adminsdk-1.json
    token.json terraform.tfstate prod.tfvars a.auto.tfvars.json
""".split()  # noqa: SIM905
TEMPLATES = """
    .env.example .env.local.example .env.a.sample .env-sample .env.template .env.dist id_rsa.pub
    secrets.example.yaml credentials.schema.json terraform.tfvars.example
""".split()  # noqa: SIM905
ORDINARY = """
    env env.py key.py environment.yml .environment app.env.ts vite-env.d.ts credentials.py
    secrets.py credentials.md credentials.rst test_credentials.go secretary.json main.tf keys.json
    monkey config.json hosts.yml .docker/Dockerfile credentials/store.py .env/lib/site.py .sshrc/a
""".split()  # noqa: SIM905
COPIES = [
    "{}~",
    "{}.bak",
    "{}.BAK2",
    "{}_backup",
    "{}.old",
    "{}.orig",
    "{}.save",
    "{}.1",
    "{}.~2~",
    "{}-2024-01-31",
    "{} copy",
    "{} copy 2",
    "{} - Copy",
    "{} (1)",
    "#{}#",
    ".{}.swp",
    "Copy of {}",
]


@pytest.mark.parametrize("path", SECRET)
def test_a_secret_file_and_its_copies_are_secret(path):
    names = [path, *(spelling.format(path) for spelling in COPIES)]

    assert [name for name in names if not is_secret(Path(name))] == []


def test_a_copy_of_a_copy_is_secret():
    seeded = random.Random(1)
    for _ in range(500):
        name = seeded.choice(SECRET)
        for spelling in seeded.choices(COPIES, k=3):
            name = spelling.format(name)

        assert is_secret(Path(name)), name


@pytest.mark.parametrize(
    "path",
    [
        "credentials copy.json",
        "credentials (1).json",
        "secrets.old.yaml",
        ".AWS/config",
        "a/.ssh.bak/config",
        ".docker/config.json",
        ".docker/config.json.bak",
        ".config/gh/hosts.yml",
    ],
)
def test_secret_paths(path):
    assert is_secret(Path(path))


@pytest.mark.parametrize("path", TEMPLATES)
def test_a_template_or_a_public_key_is_not_secret(path):
    assert not is_secret(Path(path))


@pytest.mark.parametrize("path", ORDINARY)
def test_an_ordinary_file_and_its_backups_are_not_secret(path):
    names = [path, f"{path}~", f"{path}.bak"]

    assert [name for name in names if is_secret(Path(name))] == []


@pytest.mark.parametrize(
    ("path_filter", "matches"),
    [
        (PathFilter("docs", absolute=False), True),
        (PathFilter("doc", absolute=False), False),
        (PathFilter("/work/docs", absolute=True), True),
        (PathFilter("docs", absolute=True), False),
    ],
)
def test_a_filter_matches_whole_folders_in_lower_case(path_filter, matches):
    assert path_filter.matches(Path("/work/Docs/a.md"), Path("/work")) == matches


def test_a_filter_matches_an_accent_in_either_form():
    path_filter = PathFilter("caf\u00e9", absolute=False)

    assert path_filter.matches(Path("/work/CAFE\u0301/a"), Path("/work"))


@pytest.mark.parametrize("path_filter", [PathFilter(r"\.", False), PathFilter("/", True)])
def test_a_filter_for_the_root_matches_everything(path_filter):
    assert path_filter.matches(Path("/work/a/b"), Path("/work"))
