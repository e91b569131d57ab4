from itertools import count
from types import SimpleNamespace

import pytest

from tests.support.server import Http
from toolchat import Context, ToolError
from tools import weather

OSLO = {"name": "Oslo", "admin1": "Oslo", "country": "Norway", "latitude": 59.9, "longitude": 10.7}


def forecast(weather_code):
    values = {"temperature_2m": -3.5, "weather_code": weather_code, "wind_speed_10m": 12}
    units = {"temperature_2m": "°C", "wind_speed_10m": "km/h"}
    return Http(200, {"current": values, "current_units": units})


@pytest.fixture
def context(server):
    server.pages["/find"] = Http(200, {"results": [OSLO]})
    server.pages["/now"] = forecast(73)
    settings = {"geocoding_url": f"{server.address}/find", "forecast_url": f"{server.address}/now"}
    return Context(settings=settings)


def test_the_report_names_the_place_and_the_units(context):
    assert weather.current("Oslo", context) == {
        "place": "Oslo, Norway",
        "sky": "snow",
        "temperature": "-3.5 °C",
        "wind": "12 km/h",
    }


def test_a_citys_name_cannot_add_to_the_query(server, context):
    weather.current("Oslo&count=9", context)

    assert server.fetched[0] == "/find?name=Oslo%26count%3D9&count=1"


def test_the_forecast_is_for_the_place_that_was_found(server, context):
    weather.current("Oslo", context)

    assert "latitude=59.9&longitude=10.7" in server.fetched[1]


@pytest.mark.parametrize(("code", "sky"), [(0, "clear"), (45, "fog"), (100, "unknown")])
def test_a_weather_code_becomes_a_word(server, context, code, sky):
    server.pages["/now"] = forecast(code)

    assert weather.current("Oslo", context)["sky"] == sky


def test_an_unknown_place_is_an_error(server, context):
    server.pages["/find"] = Http(200, {})

    with pytest.raises(ToolError, match="no place is called Atlantis"):
        weather.current("Atlantis", context)


@pytest.mark.parametrize(
    "page", [Http(500), Http(200, "<html>"), Http(200, [1]), Http(200, {"results": [{}]})]
)
def test_a_failing_service_is_an_error_of_one_line(server, context, page):
    server.pages["/find"] = page

    with pytest.raises(ToolError, match=r"\Athe weather service failed: .+\Z"):
        weather.current("Oslo", context)


def test_a_huge_answer_is_not_read(server, context):
    server.pages["/find"] = Http(200, " " * 2_000_000)

    with pytest.raises(ToolError, match="over 1 MB"):
        weather.current("Oslo", context)


def test_an_answer_that_trickles_is_given_up(context, monkeypatch):
    clock = count(step=weather.MAX_REQUEST_SECONDS + 1)
    monkeypatch.setattr(weather, "time", SimpleNamespace(monotonic=lambda: next(clock)))

    with pytest.raises(ToolError, match="took over 6 s"):
        weather.current("Oslo", context)


def test_the_outcome_is_the_sky_the_temperature_and_the_place(context):
    outcomes = []

    weather.current("Oslo", Context(settings=context.settings, _report_outcome=outcomes.append))

    assert outcomes == ["snow · -3.5 °C · Oslo, Norway"]


@pytest.fixture
def namesakes(server, context):
    areas = [
        ("Île-de-France", "France", "FR"),
        ("Tennessee", "United States", "US"),
        ("Texas", "United States", "US"),
    ]
    places = [
        OSLO | {"name": "Paris", "admin1": region, "country": country, "country_code": code}
        for region, country, code in areas
    ]
    server.pages["/find"] = Http(200, {"results": places})


@pytest.mark.parametrize(
    ("city", "place"),
    [
        ("Paris", "Paris, Île-de-France, France"),
        ("Paris, ile de france,", "Paris, Île-de-France, France"),
        ("Paris, Texas", "Paris, Texas, United States"),
        ("Paris,TX, U.S.A.", "Paris, Texas, United States"),
        ("Paris, US", "Paris, Tennessee, United States"),
    ],
)
def test_a_region_or_country_chooses_among_namesakes(server, context, namesakes, city, place):
    assert weather.current(city, context)["place"] == place
    assert server.fetched[0].startswith("/find?name=Paris&")


def test_a_city_that_is_not_in_the_region_lists_its_namesakes(context, namesakes):
    with pytest.raises(ToolError, match=r"no Paris was found in Peru\. There are: .*Paris, Texas"):
        weather.current("Paris, Peru", context)


def test_the_service_is_told_who_asks(context, user_agents):
    weather.current("Oslo", context)

    assert [agent.split("/")[0] for agent in user_agents] == ["toolchat", "toolchat"]
