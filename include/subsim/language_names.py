"""The English names of the languages that subreddits are most often written in."""

_NAMES = """
ar Arabic bg Bulgarian bn Bengali bs Bosnian ca Catalan cs Czech da Danish de German el Greek
en English eo Esperanto es Spanish et Estonian fa Persian fi Finnish fr French he Hebrew hi Hindi
hr Croatian hu Hungarian id Indonesian is Icelandic it Italian ja Japanese ko Korean lt Lithuanian
lv Latvian ms Malay nl Dutch no Norwegian pl Polish pt Portuguese ro Romanian ru Russian sk Slovak
sl Slovenian sq Albanian sr Serbian sv Swedish th Thai tl Tagalog tr Turkish uk Ukrainian
vi Vietnamese yue Cantonese zh Chinese
"""
NAMES = dict(zip(_NAMES.split()[::2], _NAMES.split()[1::2], strict=True))


def language_name(code: str) -> str:
    return NAMES.get(code, code)
