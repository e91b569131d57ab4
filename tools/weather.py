"""The weather anywhere, from Open-Meteo."""

from typing import Any, Literal

from toolchat import Context, ToolError, tool

GEOCODING_URL = "https://geocoding-api.open-meteo.com/v1/search"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"
# The highest WMO weather code of each kind.
_SKIES = {
    **{0: "clear", 1: "mainly clear", 2: "partly cloudy", 3: "overcast", 48: "fog", 57: "drizzle", 67: "rain"},
    **{77: "snow", 82: "rain showers", 86: "snow showers", 99: "thunderstorm"},
}


@tool(effect="read", timeout=30)
def current(city: str, context: Context, units: Literal["celsius", "fahrenheit"] = "celsius") -> dict[str, str]:
    """Get the weather in a city now.

    Args:
        city: The city's name alone, e.g. "Paris".
        units: The temperature scale.

    Returns:
        The place that was found, its sky, temperature and wind; or an error.
    """
    places = _get(context.settings.get("geocoding_url", GEOCODING_URL), name=city, count=1).get("results")
    if not places:
        raise ToolError(f"no place is called {city}; give the city's name alone")
    place = places[0]
    report = _get(
        context.settings.get("forecast_url", FORECAST_URL),
        latitude=place["latitude"],
        longitude=place["longitude"],
        current="temperature_2m,weather_code,wind_speed_10m",
        temperature_unit=units,
    )
    now, unit = report["current"], report["current_units"]
    return {
        "place": ", ".join(filter(None, [place["name"], place.get("country")])),
        "sky": next((sky for code, sky in _SKIES.items() if now["weather_code"] <= code), "unknown"),
        "temperature": f"{now['temperature_2m']} {unit['temperature_2m']}",
        "wind": f"{now['wind_speed_10m']} {unit['wind_speed_10m']}",
    }


def _get(url: str, **query: Any) -> Any:
    import httpx2  # Not at the top: every start loads this plugin, and few call it.

    try:
        return httpx2.get(url, params=query, timeout=10).raise_for_status().json()
    except (httpx2.HTTPError, ValueError) as error:
        raise ToolError(
            f"the weather service failed: {str(error).splitlines()[0] if str(error) else repr(error)}"
        ) from None
