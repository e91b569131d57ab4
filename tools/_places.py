"""Names the places of Open-Meteo's geocoder, and tells which region or country one is in."""

import unicodedata
from typing import Any

_AREA_KEYS = ("admin1", "admin2", "admin3", "admin4", "country", "country_code")

# People write these after a city. The geocoder gives a region's whole name, and a country's code.
_OTHER_NAMES = {
    "usa": "US",
    "unitedstatesofamerica": "US",
    "uk": "GB",
    "greatbritain": "GB",
    "uae": "AE",
    "netherlands": "NL",
    "czechrepublic": "CZ",
    "turkey": "TR",
    "korea": "KR",
    "al": "Alabama",
    "ak": "Alaska",
    "az": "Arizona",
    "ar": "Arkansas",
    "ca": "California",
    "co": "Colorado",
    "ct": "Connecticut",
    "de": "Delaware",
    "dc": "District of Columbia",
    "fl": "Florida",
    "ga": "Georgia",
    "hi": "Hawaii",
    "id": "Idaho",
    "il": "Illinois",
    "in": "Indiana",
    "ia": "Iowa",
    "ks": "Kansas",
    "ky": "Kentucky",
    "la": "Louisiana",
    "me": "Maine",
    "md": "Maryland",
    "ma": "Massachusetts",
    "mi": "Michigan",
    "mn": "Minnesota",
    "ms": "Mississippi",
    "mo": "Missouri",
    "mt": "Montana",
    "ne": "Nebraska",
    "nv": "Nevada",
    "nh": "New Hampshire",
    "nj": "New Jersey",
    "nm": "New Mexico",
    "ny": "New York",
    "nc": "North Carolina",
    "nd": "North Dakota",
    "oh": "Ohio",
    "ok": "Oklahoma",
    "or": "Oregon",
    "pa": "Pennsylvania",
    "ri": "Rhode Island",
    "sc": "South Carolina",
    "sd": "South Dakota",
    "tn": "Tennessee",
    "tx": "Texas",
    "ut": "Utah",
    "vt": "Vermont",
    "va": "Virginia",
    "wa": "Washington",
    "wv": "West Virginia",
    "wi": "Wisconsin",
    "wy": "Wyoming",
    "ab": "Alberta",
    "bc": "British Columbia",
    "mb": "Manitoba",
    "nb": "New Brunswick",
    "nl": "Newfoundland and Labrador",
    "ns": "Nova Scotia",
    "on": "Ontario",
    "pe": "Prince Edward Island",
    "qc": "Quebec",
    "sk": "Saskatchewan",
    "nsw": "New South Wales",
    "qld": "Queensland",
    "vic": "Victoria",
}


def describe(place: Any) -> str:
    """Name a place with its region and its country, each once."""
    names = [place["name"], place.get("admin1"), place.get("country") or place.get("country_code")]
    return ", ".join(dict.fromkeys(name for name in names if name))


def lies_in(place: Any, area: str) -> bool:
    spellings = {_fold(area), _fold(_OTHER_NAMES.get(_fold(area), area))}
    return any(_fold(place[key]) in spellings for key in _AREA_KEYS if place.get(key))


def _fold(name: str) -> str:
    """Drop case, accents, spaces and punctuation."""
    decomposed = unicodedata.normalize("NFKD", name.casefold())
    return "".join(char for char in decomposed if char.isalnum())
