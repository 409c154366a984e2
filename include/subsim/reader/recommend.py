"""What else someone would like, given some subreddits that they do."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import sqrt

from subsim.errors import SubsimError
from subsim.reader.answer import Answer, as_columns
from subsim.reader.similar import similar
from subsim.reader.snapshot import Snapshot, check_count

type Choice = tuple[str, float, str]  # a subreddit, its score, and the interest that it answers


def recommend(release: Snapshot, names: Sequence[str], k: int | None, adult: bool) -> Answer:
    check_count(k)
    interests, warnings = _interests(release, names)
    lists = {name: similar(release, name) for name in interests}
    warnings += [found.why_empty for found in lists.values() if found.why_empty]

    def size(name: str) -> int:
        facts = release.included[name]
        return max(facts["n_authors" if release.n_authorships else "n_comments"], 1)

    # A large subreddit is a likelier next choice, and says less about the person who likes it.
    pulls: dict[str, dict[str, float]] = defaultdict(dict)
    for interest, found in lists.items():
        for row in found.neighbors:
            if (name := row["neighbor"]) not in lists:
                pulls[name][interest] = row["score"] ** 2 * sqrt(size(name) / sqrt(size(interest)))

    hidden = release.hidden(adult, interests)
    n_hidden = sum(name in hidden for name, _, _ in _in_turn(pulls)[:k])
    chosen = _in_turn({name: pull for name, pull in pulls.items() if name not in hidden})[:k]
    columns = as_columns(sorted(chosen, key=_best_first), subreddit=str, score=float, because=str)
    question = {"command": "recommend", "names": list(names), "k": k, "adult": adult}
    details = {"interests": interests, "n_hidden": n_hidden}
    return Answer(columns, question, release.source, details, warnings)


def _interests(release: Snapshot, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names that the release has, and why it lacks each of the others."""
    found, absent = release.find_each(names)
    if not found:
        raise SubsimError(
            "\n".join(map(str, absent)) or "No subreddit was named. Give one or more."
        )
    return list(dict.fromkeys(found)), [f"Skipped: {why}" for why in absent]


def _best_first(choice: Choice) -> tuple[float, str]:
    return -choice[1], choice[0]


def _in_turn(pulls: dict[str, dict[str, float]]) -> list[Choice]:
    """One answer to each interest comes first. Each further answer to an interest counts less."""
    total = {name: sum(pull.values()) for name, pull in pulls.items()}
    because = {name: max(sorted(pull), key=pull.__getitem__) for name, pull in pulls.items()}
    # An interest whose neighbours are all drawn more by others still gets its nearest.
    for interest in sorted(
        {each for pull in pulls.values() for each in pull} - {*because.values()}
    ):
        answers = Counter(because.values())
        spare = [name for name in pulls if interest in pulls[name] and answers[because[name]] > 1]
        if spare:
            because[max(sorted(spare), key=lambda name: pulls[name][interest])] = interest

    answered: Counter[str] = Counter()
    firsts: list[Choice] = []
    others: list[Choice] = []
    for name in sorted(pulls, key=lambda name: (-total[name], name)):
        answered[interest := because[name]] += 1
        choice = name, total[name] / sqrt(answered[interest]), interest
        (firsts if answered[interest] == 1 else others).append(choice)
    return firsts + sorted(others, key=_best_first)
