import json
import os
import random
import string

import pytest

from toolchat.config.env_file import MAX_FILE_BYTES, read_env_file
from toolchat.core.errors import ConfigError
from toolchat.util.masking import MASK, Masker

API_KEY = "toolchats-own-key-0001"
PEM_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw", "nqeXAMPLEaaaaaaaaaaaaaaaaaaaaaaaaaa="]
PEM = "\n".join(["-----BEGIN PRIVATE KEY-----", *PEM_LINES, "-----END PRIVATE KEY-----"])


@pytest.fixture
def masker():
    return Masker(
        {"OPENAI_API_KEY": API_KEY, "COPY": f"Bearer {API_KEY}", "GH": "from-the-shell-1"}
    )


@pytest.fixture
def read(tmp_path, masker):
    def read(text):
        path = tmp_path / "shop.vars"
        path.write_bytes(text.encode())
        return read_env_file(path, masker)

    return read


def test_a_file_saved_on_windows_reads_like_a_clean_one(read):
    text = "\ufeff# shop\r\n\r\nexport A=1 # one\r\nB = \"two\r\nlines\"\r\nC='a # b'\r\nD=\r\nE"
    assert read(text) == {"A": "1", "B": "two\nlines", "C": "a # b", "D": ""}


def test_variables_come_from_earlier_lines_then_from_the_environment(read):
    assert read("A=${GH}\nGH=mine\nB=${GH}/${NONE}/${NONE:-x}\nC='${GH}'\nD=$GH") == {
        "A": "from-the-shell-1",
        "GH": "mine",
        "B": "mine//x",
        "C": "${GH}",
        "D": "$GH",
    }


def test_the_process_environment_is_not_read(read, monkeypatch):
    monkeypatch.setenv("ELSEWHERE", "x")
    assert read("A=${ELSEWHERE}") == {"A": ""}


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "COPY"])
def test_toolchats_own_key_cannot_be_referred_to(read, name):
    with pytest.raises(ConfigError, match=f"line 2: {name} holds an API key"):
        read(f"A=1\nB=${{{name}}}")


def test_a_secret_from_the_environment_is_masked_and_still_there_on_the_next_read(read, masker):
    assert read("TOKEN=${GH}") == read("TOKEN=${GH}") == {"TOKEN": "from-the-shell-1"}
    assert masker.mask("from-the-shell-1") == MASK


@pytest.mark.parametrize(
    "line", ['PASSWORD="hunter2', "PASSWORD: hunter2", "A=hunter2\0", "=hunter2"]
)
def test_a_malformed_line_is_named_and_not_quoted(read, line):
    with pytest.raises(ConfigError, match="line 4: this is not NAME=value") as raised:
        read(f"A=1\n\n\n{line}\nB=2\n")
    assert "hunter2" not in str(raised.value)


def test_a_malformed_file_still_has_its_secrets_masked(read, masker):
    with pytest.raises(ConfigError):
        read('PASSWORD="hunter2\nTOKEN=tok-12345\n')
    assert masker.mask("hunter2 tok-12345") == f"{MASK} {MASK}"


def test_a_missing_file_is_named(tmp_path, masker):
    with pytest.raises(ConfigError, match="nowhere does not exist"):
        read_env_file(tmp_path / "nowhere", masker)


def test_a_pipe_is_refused_without_waiting_for_it(tmp_path, masker):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ConfigError, match="not a regular file"):
        read_env_file(tmp_path / "pipe", masker)


def test_a_huge_file_is_refused(read):
    with pytest.raises(ConfigError, match="past the limit of 256 KB"):
        read("#" * (MAX_FILE_BYTES + 1))


def test_a_value_that_keeps_doubling_is_refused(read):
    with pytest.raises(ConfigError, match="the value is past the limit"):
        read("A=xx\n" + "A=${A}${A}\n" * 20)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("DB_PASSWORD=hunter2", "hunter2"),
        ("PGPASSWORD='correct horse battery'", "correct horse battery"),
        ("clientSecret=abcdefghijklmnop", "abcdefghijklmnop"),
        ("DATABASE_URL=postgresql://shop:s3cr3t@db/shop", "s3cr3t"),
        ("DATABASE_URL=postgresql://shop:p%40ss%2Fw@db/shop", "p@ss/w"),
        ("DATABASE_URL=postgresql://shop:p@ss1word@db/shop", "p@ss1word"),
        ("REDIS_URL=redis://:r3d1spw@cache:6379/0", "r3d1spw"),
        ("DSN=host=db user=shop password=s3cr3t dbname=shop", "s3cr3t"),
        ("ODBC=Server=db;Uid=sa;Pwd={s3;cr3t};", "s3;cr3t"),
        ("MYSQL=shop:s3cr3t@tcp(db:3306)/shop", "s3cr3t"),
        ("FEED=https://example.com/a?x=1&api_key=k3y-k3y&y=2", "k3y-k3y"),
        ('CONFIG={"user": "ada", "password": "s3cr3t"}', "s3cr3t"),
        ("HOOK=https://hooks.example.com/T01/x7Kq2LmP9vRt4WzB8nYc3HdF", "x7Kq2LmP9vRt4WzB8nYc3HdF"),
        ("SENTRY=https://4f9a1c7e2b8d4e6f9a0b3c5d@o1.example.com/2", "4f9a1c7e2b8d4e6f9a0b3c5d"),
        ("STRIPE=sk_test_exampleexample", "sk_test_exampleexample"),
        ("AUTHORIZATION=Bearer abcdef-123456-x", "abcdef-123456-x"),
        ("API_KEYS=first-key-0001,second-key-0002", "second-key-0002"),
        ("DBPASS=hunter2", "hunter2"),
        ("WIFI_PSK=hunter2", "hunter2"),
        ("PASSWORD_APP_USER=hunter2", "hunter2"),
        ("PASSWORD=/hunter2", "/hunter2"),
        ("# OLD_PASSWORD=hunter2", "hunter2"),
        ("PASSWORD=hunter2\nPASSWORD=hunter3", "hunter2"),
        (r'PASSWORD="it\'s\t4me"', r"it\'s\t4me"),
        (f'SIGNER="{PEM}"', PEM_LINES[1]),
        (f"SIGNER={json.dumps(PEM)}", PEM_LINES[1]),
    ],
)
def test_a_secret_is_masked_wherever_it_stands(read, masker, line, secret):
    read(line)
    assert masker.mask(f"<{secret}>") == f"<{MASK}>"


def test_a_password_that_is_a_word_is_masked_only_in_its_place(read, masker):
    text = 'URL=postgres://postgres:postgres@db/shop\nexport DB_PASS = "shop"\nPIN=1234\n'
    read(text)
    assert masker.mask(text) == (
        f'URL=postgres://postgres:{MASK}@db/shop\nexport DB_PASS = "{MASK}"\nPIN={MASK}\n'
    )
    assert masker.mask("postgres has 1234 rows in shop") == "postgres has 1234 rows in shop"


def test_a_password_that_is_the_projects_name_is_masked_only_in_its_place(tmp_path):
    path = tmp_path / "inventory_service" / "vars"
    path.parent.mkdir()
    path.write_text("PASSWORD=inventory_service\nURL=postgres://app:inventory_service@db\n")
    variables = {"PATH": f"{path.parent}/.venv/bin:/usr/bin"}
    masker = Masker(variables)

    read_env_file(path, masker)

    assert masker.child_environment() == variables
    assert masker.mask(path.read_text()) == f"PASSWORD={MASK}\nURL=postgres://app:{MASK}@db\n"


@pytest.mark.parametrize(
    "line",
    [
        "DATABASE_URL=sqlite:///shop.db",
        "DEBUG=true",
        "USE_AUTH=true",
        "DB_HOST=shop-db.c9akciq32xyz7hq2.eu-west-1.rds.example.com",
        "API=https://a1b2c3d4e5f6g7h8i9j0k1.example.com:8443/v1/orders",
        "PROFILE=https://example.com:8443/users/@ada",
        "MAX_TOKENS=4096",
        "AUTH_SERVER=http://localhost:8080",
        "AUTH_REDIRECT=http://localhost:3000/auth/callback",
        "TOKEN_URL=https://login.example.com/oauth2/token",
        "TOKENIZER=sentence-transformers/all-MiniLM-L6-v2",
        "KEYCLOAK_REALM=shop-customers-eu1",
        "SORT_KEY=customer_account_id",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/shop/account.json",
        "DJANGO_SETTINGS_MODULE=shop.settings.development",
        "TENANT_ID=3f2b8c1e-9d4a-4b7e-8a6f-1c2d3e4f5a6b",
        "GIT_SHA=4f9a1c7e2b8d4e6f9a0b3c5d4f9a1c7e2b8d4e6f",
        "HANDLER=AbstractSingletonProxyFactoryBean2",
        "EMPTY_PASSWORD=",
    ],
)
def test_an_ordinary_value_is_left_alone(read, masker, line):
    read(line)
    assert masker.mask(line) == line


def test_any_quoted_password_comes_back_whole_and_is_hidden_in_the_file(tmp_path):
    draw = random.Random(7)
    path = tmp_path / "vars"
    for _ in range(300):
        password = "Z" + "".join(draw.choices(string.printable[:95], k=draw.randint(1, 30)))
        escaped = password.replace("\\", "\\\\").replace("'", "\\'")
        path.write_text(f"PASSWORD='{escaped}' # note\n")
        masker = Masker({})
        assert read_env_file(path, masker) == {"PASSWORD": password}
        assert masker.mask(path.read_text()) == f"PASSWORD='{MASK}' # note\n"
