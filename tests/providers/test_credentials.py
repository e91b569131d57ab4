import pytest

from tests.providers.support import BrokenKeyring, MemoryKeyring
from tests.support.environment import make_environment, write_file
from toolchat.config.files import read_user_config
from toolchat.config.server import ServerChoice, choose_server
from toolchat.core.errors import ConfigError
from toolchat.providers.credentials import Credentials, Key, Keyring, KeyringError, Slot, check_key

CONFIG = """
[profiles.work]
extends = "openai"
base_url = "http://work.test/v1"

[profiles.mistyped]
base_url = "nowhere"
key_env = "MISTYPED_API_KEY"
"""


class Account:
    def __init__(self, home, backend, variables):
        self.environment = make_environment(home, **variables)
        self.config = read_user_config(write_file(self.environment.folders.config_file, CONFIG))
        self.credentials = Credentials(self.config, self.environment, Keyring(backend))

    def server(self, **choice):
        return choose_server(ServerChoice(**choice), self.config, self.environment.variables)

    def key(self, at_launch=False, **choice):
        return self.credentials.find_key(self.server(**choice), at_launch=at_launch)

    def store_key(self, value, **choice):
        self.credentials.store(self.credentials.key_slot(self.server(**choice)), value)


@pytest.fixture
def make_account(tmp_path):
    def make(backend=None, **variables):
        return Account(tmp_path, backend or MemoryKeyring(), variables)

    return make


def test_a_providers_variable_gives_its_key(make_account):
    account = make_account(OPENAI_API_KEY=" openai\n")

    assert account.key(profile="openai") == Key("openai", "OPENAI_API_KEY")


def test_a_providers_variable_serves_any_profile_at_its_origin(make_account):
    account = make_account(GROQ_API_KEY="groq")

    assert account.key(base_url="https://api.groq.com/other").value == "groq"


@pytest.mark.parametrize(
    "choice",
    [
        {"profile": "work"},
        {"profile": "groq"},
        {"profile": "openai", "base_url": "http://api.openai.com/v1"},
        {"profile": "openai", "base_url": "https://api.openai.com:8443/v1"},
        {"profile": "openai", "base_url": "https://api.openai.com.elsewhere.test/v1"},
    ],
)
def test_a_key_goes_only_to_its_own_origin(make_account, choice):
    account = make_account(OPENAI_API_KEY="openai")

    assert account.key(**choice) == Key()


def test_openais_key_follows_openai_base_url(make_account):
    account = make_account(OPENAI_API_KEY="openai", OPENAI_BASE_URL="http://proxy.test/v1")

    assert account.key().value == "openai"


def test_a_stored_key_is_found(make_account):
    account = make_account()
    account.store_key("groq", profile="groq")

    assert account.key(profile="groq") == Key("groq", "the keyring")


def test_a_stored_key_does_not_follow_a_changed_address(make_account):
    account = make_account()
    account.store_key("groq", profile="groq")

    assert account.key(profile="groq", base_url="http://elsewhere.test/v1") == Key()


def test_a_variable_wins_over_the_keyring(make_account):
    account = make_account(GROQ_API_KEY="from the variable")
    account.store_key("stored", profile="groq")

    assert account.key(profile="groq").value == "from the variable"


def test_the_launch_key_wins_on_the_server_of_the_launch(make_account):
    account = make_account(TOOLCHAT_API_KEY="launch", GROQ_API_KEY="groq")

    assert account.key(at_launch=True, profile="groq") == Key("launch", "TOOLCHAT_API_KEY")


def test_the_launch_key_goes_to_no_other_server(make_account):
    account = make_account(TOOLCHAT_API_KEY="launch")

    assert account.key(at_launch=False, profile="groq") == Key()


def test_an_unavailable_keyring_is_named_as_the_reason_for_no_key(make_account):
    account = make_account(BrokenKeyring())

    assert account.key(profile="groq") == Key("", "none, and the system keyring is unavailable")


def test_a_variable_that_cannot_be_a_header_is_named(make_account):
    account = make_account(GROQ_API_KEY="two\nlines")

    with pytest.raises(ConfigError, match="The key from GROQ_API_KEY"):
        account.key(profile="groq")


@pytest.mark.parametrize("value", ["", "a\nb", "a\n", "ключ"])
def test_a_key_that_cannot_be_a_header_is_refused(value):
    with pytest.raises(ConfigError, match="The key from the prompt is empty, or holds"):
        check_key(value, "the prompt")


def test_a_keys_value_is_left_out_of_its_repr():
    assert "hidden words" not in repr(Key("hidden words", "the keyring"))


@pytest.mark.parametrize(
    ("profile", "slot"),
    [
        ("groq", Slot("groq@https://api.groq.com:443", "GROQ_API_KEY")),
        ("work", Slot("work@http://work.test:80", "TOOLCHAT_API_KEY")),
    ],
)
def test_the_entries_of_keys_keep_their_names(make_account, profile, slot):
    account = make_account()

    assert account.credentials.key_slot(account.server(profile=profile)) == slot


def test_the_entries_of_secrets_keep_their_names(make_account):
    slot = make_account().credentials.secret_slot("my-crm.token")

    assert slot == Slot("secret:my-crm.token", "TOOLCHAT_SECRET_MY_CRM_TOKEN")


def test_a_secret_comes_from_its_variable(make_account):
    credentials = make_account(TOOLCHAT_SECRET_CRM_TOKEN="value").credentials
    slot = credentials.secret_slot("crm.token")

    assert credentials.find_secret("crm", "token") == "value"
    assert credentials.secret_source(slot) == "TOOLCHAT_SECRET_CRM_TOKEN"


def test_a_secret_comes_from_the_keyring(make_account):
    credentials = make_account().credentials
    slot = credentials.secret_slot("crm.token")
    credentials.store(slot, "value")

    assert credentials.find_secret("crm", "token") == "value"
    assert credentials.secret_source(slot) == "the keyring"


def test_a_secret_belongs_to_its_namespace(make_account):
    credentials = make_account(TOOLCHAT_SECRET_CRM_TOKEN="value").credentials

    assert credentials.find_secret("billing", "token") is None


def test_a_removed_secret_has_no_source(make_account):
    credentials = make_account().credentials
    slot = credentials.secret_slot("crm.token")
    credentials.store(slot, "value")

    assert credentials.remove(slot)
    assert credentials.secret_source(slot) is None


def test_an_unavailable_keyring_holds_no_secret(make_account):
    assert make_account(BrokenKeyring()).credentials.find_secret("crm", "token") is None


def test_checking_an_unavailable_keyring_names_the_alternatives(make_account):
    with pytest.raises(KeyringError, match="Set a provider's variable or TOOLCHAT_API_KEY instead"):
        make_account(BrokenKeyring()).credentials.check_keyring()
