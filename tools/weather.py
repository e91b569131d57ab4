"""The weather anywhere, from Open-Meteo."""

import json
import time
from collections.abc import Iterable
from typing import Any, Literal

from toolchat import Context, ToolError, tool

from . import _http
from ._places import describe, lies_in

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"

MAX_BYTES = 1_000_000
MAX_NAMESAKES = 100  # The geocoder gives no more.
MAX_NAMESAKES_LISTED = 8
# Two requests, each with one last wait, end before the tool's timeout would end its host.
MAX_REQUEST_SECONDS = 6

# Each kind of sky is listed under the highest of its WMO weather codes.
_SKIES = {
    0: "clear",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    48: "fog",
    57: "drizzle",
    67: "rain",
    77: "snow",
    82: "rain showers",
    86: "snow showers",
    99: "thunderstorm",
}


@tool(effect="read", timeout=30)
def current(
    city: str,
    context: Context,
    units: Literal["celsius", "fahrenheit"] = "celsius",
) -> dict[str, str]:
    """Get the weather in a city now.

    Args:
        city: The city's name, e.g. "Paris". A region or country may follow after a comma.
        units: The temperature scale.

    Returns:
        The place that was found, its sky, temperature and wind; or an error.
    """
    try:
        report = _report(_find_place(city, context), units, context)
    except (LookupError, TypeError, AttributeError):
        raise ToolError("the weather service failed: its answer has an unknown form") from None
    context.outcome(f"{report['sky']} · {report['temperature']} · {report['place']}")
    return report


def _report(place: Any, units: str, context: Context) -> dict[str, str]:
    report = _get_json(
        context.settings.get("forecast_url", FORECAST_URL),
        latitude=place["latitude"],
        longitude=place["longitude"],
        current="temperature_2m,weather_code,wind_speed_10m",
        temperature_unit=units,
    )
    values = report["current"]
    unit_of = report["current_units"]
    return {
        "place": describe(place),
        "sky": _describe_sky(values["weather_code"]),
        "temperature": f"{values['temperature_2m']} {unit_of['temperature_2m']}",
        "wind": f"{values['wind_speed_10m']} {unit_of['wind_speed_10m']}",
    }


def _find_place(city: str, context: Context) -> Any:
    """The geocoder is asked for the name alone, and what follows it chooses among namesakes."""
    name, *rest = [part.strip() for part in city.split(",")]
    areas = [area for area in rest if area]
    url = context.settings.get("geocoding_url", GEOCODING_URL)
    places = _get_json(url, name=name, count=MAX_NAMESAKES if areas else 1).get("results")
    if not places:
        raise ToolError(f"no place is called {name}; put a comma before a region or country")

    for place in places:
        if all(lies_in(place, area) for area in areas):
            return place
    namesakes = "; ".join(describe(place) for place in places[:MAX_NAMESAKES_LISTED])
    raise ToolError(f"no {name} was found in {', '.join(areas)}. There are: {namesakes}")


def _describe_sky(weather_code: int) -> str:
    for highest_code, sky in _SKIES.items():
        if weather_code <= highest_code:
            return sky
    return "unknown"


def _get_json(url: str, **query: Any) -> Any:
    import httpx2  # This is not at the top: every start loads this plugin, and few call it.

    deadline = time.monotonic() + MAX_REQUEST_SECONDS
    try:
        with _http.get(url, params=query, timeout=MAX_REQUEST_SECONDS) as response:
            response.raise_for_status()
            return json.loads(_join_within_limits(response.iter_bytes(), deadline))
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        cause = str(error) or repr(error)
        raise ToolError(f"the weather service failed: {cause.splitlines()[0]}") from None


def _join_within_limits(chunks: Iterable[bytes], deadline: float) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            raise ValueError(f"its answer is over {MAX_BYTES // 1_000_000} MB")
        if time.monotonic() > deadline:
            raise ValueError(f"its answer took over {MAX_REQUEST_SECONDS} s")
    return bytes(body)
