"""The function words of other languages: the Stopwords ISO lists, made to fit Reddit."""

import unicodedata
from functools import cache

import stopwordsiso

# Varieties that the identifier tells apart, and that share one list.
SAME_GRAMMAR = {
    **{"bs": "hr", "sr": "hr", "nn": "no"},
    **{"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar"},
}
# Words that lose their vowel and join the next: c'est, dell'altro.
ELIDED = {
    "ca": "d l m n s t",
    "fr": "c d j l m n s t qu jusqu lorsqu puisqu",
    "it": "c d l un all dall dell nell sull anch com cos quest",
}
# What the lists lack: particles, modal verbs, adverbs of degree and time, and chat's spellings.
ADDED = {
    "ar": "مش اللي انا انت جدا بس زي كتير كمان لازم ده دي ايه كده عشان",
    "da": "nok hele samme sammen allerede siden trods stadig burde faktisk igen mindre blot egen "
    "ingenting vel virkelig osv altid lige helt måske",
    "de": "halt gibts ne nen eh eher eigentlich genau paar bisschen gerne irgendwie irgendwas naja "
    "sogar ziemlich sowas raus leider einfach relativ bitte komplett trotzdem überhaupt fast nix "
    "grad echt müsste wären hätten eventuell sofort irgendwann zumindest tatsächlich "
    "meisten vermutlich nochmal",
    "el": "είναι έχει έχω ήταν γιατί όπως πρέπει απλά εκεί εδώ είσαι είμαι όχι ναι κάτι από αυτό "
    "αυτά αλλά όταν πολύ μόνο ότι όλα όλοι είχε μπορεί ακριβώς τώρα ή ε π",
    "es": "q xq pq vos sos acá allá tenés podés alguien nadie debería tampoco jamás nomás che "
    "obviamente realmente vas voy",
    "fi": "voisin pois oikeasti mun sun pitää tosi kans esim mut nii toi oo oon sulla mua sua yms "
    "jep ois noi kyl ihan vaan",
    "fr": "ya y'a ouais oui vraiment déjà jamais faut faire veut veux pouvoir pourtant justement "
    "probablement mieux trop parfois forcément plutôt perso bah ben hein voilà surtout puis "
    "aurait peux",
    "hr": "kad koliko mogu može možeš mogao isto treba bez ovaj ovo ove ovim ovako više manje kaj "
    "šta zato malo ima imam imamo nemam nema onda jako bude barem neke neko nešto ništa toliko "
    "zbog itd baš toga jel sada naravno bolje да у и се је не на за то од ми ти те али као што",
    "hu": "kb stb pl tud",
    "id": "yg gak ga gk nggak aja gw gue gua lu lo nya pake kayak pas tp tpi gini gitu nih tuh utk "
    "ya uda udah ama sih dong deh kalo",
    "it": "beh cioè devi devo farlo poca praticamente sa viene vada",
    "nl": "echt allemaal alsof helemaal hoor mee gaan gaat komen komt helaas gewoon even best "
    "natuurlijk eigenlijk misschien",
    "no": "nok burde veldig annet litt mindre jo sikkert vel hele osv derfor alltid altså egentlig "
    "faktisk ingenting heller selvfølgelig bak kanskje helt ganske",
    "pl": "jesteś masz itp skoro nadal serio xd",
    "pt": "pra pro pras pros vc vcs q pq tá tô né tb tbm mt aí eh alguém ninguém algum alguma "
    "muita muitas quase vou disso nisso realmente provavelmente gente daí nenhum",
    "ro": "și ești aș își ți poți trebuie destul putea pt uri",
    "ru": "д т должны должен вообще типа щас",
    "sv": "liksom typ nog väl ju asså sen ganska ifrån hela samt enda både trots alls visst direkt "
    "behöver verkar klart faktiskt egentligen själva ens iaf dock verkligen "
    "istället ändå endast brukar absolut",
    "tl": "yung yun yan lang kasi wala nga mo pag di nung sya nya baka parang ba sana rin si mas "
    "daw ata mag nag dun pala ung po kayo meron sakin eto pang kay wag nasa naman talaga",
    "tr": "bence bi mi mı misin falan hemen burda şimdi artık aynı ayrıca yüzden zaten",
    "zh": "這 們 個 會 沒有 什麼 還 說 對 為 嗎 這個 就是 不是 没有 没 都是 也是 还是 "
    "可能 已经 你的 我的 说的 不要 真的 根本 完全 前 全",
}


def grammar_of(language: str) -> str:
    return SAME_GRAMMAR.get(language, language)


def without_accents(word: str) -> str:
    plain = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    return plain if len(plain) == len(word) else word


@cache
def function_words(language: str) -> frozenset[str]:
    """As the tokeniser gives them. English has none here, since no subreddit keeps those."""
    language = grammar_of(language)
    if language == "en":
        return frozenset()
    words = {*stopwordsiso.stopwords(language), *ADDED.get(language, "").split()}
    words = {unicodedata.normalize("NFKC", word).lower() for word in words}
    words |= set(map(without_accents, words))
    elided = {f"{start}'{word}" for start in ELIDED.get(language, "").split() for word in words}
    return frozenset(words | elided)


@cache
def all_function_words() -> list[str]:
    return sorted(set().union(*map(function_words, stopwordsiso.langs())))
