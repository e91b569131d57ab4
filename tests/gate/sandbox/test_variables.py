import pytest

from toolchat.gate.sandbox.variables import list_withheld

SECRET_NAMES = """
    GITHUB_TOKEN github_token AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD DB_PASS
    SSHPASS SENTRY_DSN GOOGLE_APPLICATION_CREDENTIALS npm_config__authToken stripeKey APIKEY
    TOKEN2 GH_PAT DOCKER_AUTH_CONFIG SLACK_WEBHOOK_URL BW_SESSION API_TOKENS GPG_PASSPHRASE
"""
PLAIN_NAMES = """
    TOKENIZERS_PARALLELISM GIT_AUTHOR_NAME PWD OLDPWD PATH XAUTHORITY KEYBOARD_LAYOUT MONKEY
    PYTHON_KEYRING_BACKEND SSH_AUTH_SOCK MAX_TOKENS LLM_MAX_NEW_TOKENS XDG_SESSION_TYPE COMPASS
    GIT_ASKPASS GIT_CONFIG_KEY_0
"""


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_variable_that_is_named_like_a_secret_is_withheld(name):
    assert list_withheld({name: "value"}, []) == [name]


@pytest.mark.parametrize("name", PLAIN_NAMES.split())
def test_a_name_that_only_resembles_one_is_kept(name):
    assert list_withheld({name: "value"}, []) == []


@pytest.mark.parametrize(
    ("value", "is_withheld"),
    [
        ("postgres://ada:hunter2@db.test/shop", True),
        ("redis://:hunter2@db.test", True),
        ("jdbc:mysql://db.test/shop?user=ada&password=hunter2", True),
        ("Server=db.test;Pwd=hunter2", True),
        ("-----BEGIN RSA PRIVATE KEY-----", True),
        ("postgres://ada@db.test:5432/shop", False),
        ("https://registry.test:8080/@scope/part", False),
    ],
)
def test_a_value_with_a_password_is_withheld_under_any_name(value, is_withheld):
    assert bool(list_withheld({"DATABASE_URL": value}, [])) == is_withheld


def test_gits_numbered_settings_go_together():
    variables = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": "Authorization: Bearer abc",
    }

    assert list_withheld(variables, []) == list(variables)
