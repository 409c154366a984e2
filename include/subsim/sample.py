"""Seeded synthetic dumps, with communities and phrases planted for a build to find."""

import calendar
import json
import random
import re
from collections.abc import Iterator
from compression import zstd
from itertools import accumulate, product
from pathlib import Path
from typing import Any, NamedTuple

from subsim.errors import SubsimError
from subsim.periods import month_days, months_between

MARK = "subsim_sample"


class Community(NamedTuple):
    subreddits: list[str]
    words: list[str]
    phrases: list[str]


def _community(text: str) -> tuple[str, Community]:
    name, subreddits, words, phrases = re.split("[:;] ", text.strip().replace("\n", " "))
    return name, Community(subreddits.split(), words.split(), phrases.split(", "))


# Name: subreddits; words; phrases.
_PLANTED = """
food: cooking baking sourdough grilling fermentation vegetarian;
recipe oven flour butter garlic simmer dough yeast skillet onion broth roast spices knead crust
brine marinade whisk leftovers saucepan vinegar lentils pastry caramel; cast iron, olive oil, room
temperature, freshly ground black pepper

code: python rust linux javascript databases compilers;
function compiler syntax debugger library thread kernel query variable runtime parser commit
refactor pointer socket cache closure iterator schema shell daemon linker heap regex; garbage
collector, pull request, stack trace, command line tool

space: astronomy telescopes spaceflight astrophotography cosmology mars;
orbit nebula galaxy rocket eclipse comet aperture lunar planet launch gravity asteroid booster
eyepiece redshift rover supernova payload crater quasar zenith probe parallax nova; black hole, dark
matter, milky way, escape velocity

outdoors: hiking camping climbing kayaking backpacking trailrunning;
trail summit tent ridge boots paddle rope campsite permit glacier switchback canyon compass stove
blister belay rapids elevation hammock scramble valley gaiters bivouac cairn; sleeping bag, national
park, tree line, leave zero litter

music: guitar piano jazz synthesizers songwriting drums;
chord melody tempo rhythm fretboard scales amplifier chorus harmony riff metronome octave reverb
cymbal verse arpeggio tuning oscillator groove cadence pedal snare voicing lyrics; time signature,
sheet notation, perfect pitch, twelve bar blues

garden: gardening houseplants composting bonsai succulents beekeeping;
soil seedling mulch pruning roots compost bloom watering aphids cuttings greenhouse pollen frost
fertiliser repot trellis hive perennial weeds sprout foliage nectar loam harvest; raised bed,
potting mix, growing season, bright indirect light

games: chess boardgames puzzles speedrun roguelikes tabletop;
opening dice strategy endgame tokens gambit deck boss campaign meeple glitch dungeon rating blunder
loot rulebook tactics checkpoint draft expansion riddle pawn respawn initiative; victory points,
worker placement, world record, character creation

cycling: bicycling mountainbiking bikerepair biketouring commuting velodrome;
saddle chain gears tyre helmet derailleur cassette pannier brakes spokes frame handlebar sprint
puncture cleats fork headwind peloton crank gravel fender descent hub wrench; bottom bracket, inner
tube, bike lane, quick release skewer
"""
COMMUNITIES = dict(map(_community, _PLANTED.split("\n\n")))
TINY = "tinyclub"  # too small to be included
ADULT = "roguelikes"  # its submissions are marked over_18, to give that flag a use
_EVERYDAY_TEXT = (
    "the the the a a i i to and of it is that in you for with my this was but on have not so just "
    "think really good time people try new first best need work make help thanks great day year"
)
_EVERYDAY = _EVERYDAY_TEXT.split()
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class _Writer:
    def __init__(self, comments: int, seed: int) -> None:
        self.rng = random.Random(seed)
        self.serial = 36**5
        self.homes = {name: c for c in COMMUNITIES.values() for name in c.subreddits}
        self.sizes = list(
            accumulate(1 / (2 + c.subreddits.index(name)) for name, c in self.homes.items())
        )
        # Made-up words with a long tail, so that the vocabulary grows with size as a real one does.
        self.rare = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
        self.rng.shuffle(self.rare)
        self.regulars = max(10, comments // 60)

    def sentence(self, subreddit: str) -> str:
        rng, community = self.rng, self.homes[subreddit]
        favourites = community.words[community.subreddits.index(subreddit) :: 6]
        words = []
        for _ in range(rng.randint(5, 14)):
            draw = rng.random()
            if draw < 0.6:
                words.append(rng.choice(_EVERYDAY))
            elif draw < 0.66:
                words.append(self.rare[int(len(self.rare) ** rng.random() ** 2) - 1])
            elif draw < 0.97:
                words.append(rng.choice(favourites if draw < 0.76 else community.words))
            else:
                words.append(rng.choice(community.phrases))
        return " ".join(words).capitalize() + rng.choice("..!?")

    def comment(self) -> dict[str, Any]:
        rng = self.rng
        (subreddit,) = rng.choices(list(self.homes), cum_weights=self.sizes)
        # Most people keep to one community, and some wander.
        circle = subreddit if rng.random() < 0.93 else rng.choice(list(self.homes))
        author = f"{self.homes[circle].subreddits[0]}_fan{int(self.regulars * rng.random() ** 2)}"
        body = " ".join(self.sentence(subreddit) for _ in range(rng.randint(1, 4)))
        draw = rng.random()
        if draw < 0.03:
            author, body = "[deleted]", "[removed]"
        elif draw < 0.04:
            author, body = "AutoModerator", "Please read the rules. *I am a bot, beep boop.*"
        elif draw < 0.07:
            body = f"&gt; {self.sentence(rng.choice(list(self.homes)))}\n\n{body}"
        return {"subreddit": subreddit, "author": author, "body": body}

    def lines(self, month: str, rows: Iterator[dict[str, Any]], count: int) -> Iterator[str]:
        days = month_days(month)
        start = calendar.timegm(days[0].timetuple())
        for n, row in enumerate(rows):
            self.serial += 1
            time = start + n * len(days) * 86_400 // count
            yield (
                json.dumps({MARK: True, "id": f"{self.serial:x}", "created_utc": time, **row})
                + "\n"
            )


def _is_sample(path: Path) -> bool:
    try:
        with zstd.open(path) as file:
            return MARK.encode() in file.read(40)
    except zstd.ZstdError, EOFError:
        return False


def write_sample(folder: Path, months: int = 3, comments: int = 8000, seed: int = 0) -> list[Path]:
    names = months_between("2019-10", "2025-09")[:months]
    paths = [folder / f"{kind}_{month}.zst" for month in names for kind in ("RC", "RS")]
    for path in paths:
        if path.exists() and not _is_sample(path):
            raise SubsimError(f"{path} is not a sample, and would be lost. Choose an empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    writer = _Writer(comments, seed)
    posts = [{"subreddit": s, "author": "poster", "over_18": s == ADULT} for s in writer.homes]
    for path in paths:
        rows, count = iter(posts), len(posts)
        if path.name.startswith("RC"):
            rows = (writer.comment() | ({} if n else {"subreddit": TINY}) for n in range(comments))
            count = comments
        with zstd.open(path, "wt") as file:
            file.writelines(writer.lines(path.stem[3:], rows, count))
    return paths
