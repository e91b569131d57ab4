from datetime import UTC, datetime

import pytest
import trustme

from tests.support.environment import write_file


@pytest.fixture
def secure_site(make_site, authority):
    return make_site(authority.issue_cert("127.0.0.1"))


async def test_the_authority_in_ssl_cert_file_is_trusted(client, secure_site, authority_file):
    client.variables["SSL_CERT_FILE"] = authority_file

    assert "ok" in await client.send(secure_site.url)


async def test_an_unknown_authority_leads_to_the_variable_at_once(client, secure_site):
    told = await client.fail(secure_site.url)

    assert told.startswith(f"The certificate of {secure_site.host} is not trusted")
    assert "set SSL_CERT_FILE" in told
    assert client.notices == []


async def test_a_file_that_lacks_the_authority_is_blamed(client, make_site, authority_file):
    client.variables["SSL_CERT_FILE"] = authority_file
    site = make_site(trustme.CA().issue_cert("127.0.0.1"))

    assert "Add its authority to those in SSL_CERT_FILE" in await client.fail(site.url)


@pytest.mark.parametrize(
    ("name", "dates", "fault"),
    [
        ("127.0.0.1", {"not_after": datetime(2001, 1, 1, tzinfo=UTC)}, "has expired"),
        ("127.0.0.1", {"not_before": datetime(2999, 1, 1, tzinfo=UTC)}, "is not valid yet"),
        ("other.test", {}, "is for another name"),
    ],
)
async def test_a_faulty_certificate_is_named(
    client, make_site, authority, authority_file, name, dates, fault
):
    client.variables["SSL_CERT_FILE"] = authority_file
    site = make_site(authority.issue_cert(name, **dates))

    assert fault in await client.fail(site.url)
    assert site.visits == []


@pytest.mark.parametrize(
    ("variable", "name", "fault"),
    [
        ("SSL_CERT_FILE", "absent", "cannot be read"),
        ("SSL_CERT_FILE", "notes", "holds no certificate"),
        ("SSL_CERT_DIR", "absent", "is not a folder"),
    ],
)
async def test_a_wrong_variable_is_named(client, secure_site, tmp_path, variable, name, fault):
    write_file(tmp_path / "notes", "words")
    client.variables[variable] = str(tmp_path / name)

    told = await client.fail(secure_site.url)

    assert told.startswith(f"{variable} names {tmp_path / name}, which {fault}")
    assert client.notices == []


async def test_a_wrong_variable_does_not_matter_without_tls(client, site, tmp_path):
    client.variables["SSL_CERT_FILE"] = str(tmp_path / "absent")

    assert "ok" in await client.send(site.url)


async def test_https_to_a_plain_port_leads_to_http(client, site):
    told = await client.fail(f"https://{site.host}/v1")

    assert "Start that address with http://" in told
    assert client.notices == []


async def test_http_to_a_tls_port_leads_to_https(client, secure_site):
    told = await client.fail(f"http://{secure_site.host}/v1")

    assert f"the base URL is {secure_site.url}" in told
    assert client.notices == []
