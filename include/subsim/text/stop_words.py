"""English function words. Words with a topic of their own, however common, are left to idf."""

_WORDS = """
a an the this that these those some any each every either neither no all both few many much more
most less least other others another such same own several enough
i me my mine myself we us our ours ourselves you your yours yourself yourselves u ur he him his
himself she her hers herself it its itself they them their theirs themselves one ones
someone somebody something anyone anybody anything everyone everybody everything nobody nothing none
who whom whose which what whatever whoever when whenever where wherever why how however
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought get gets got getting gonna gotta wanna
about above across after against along among around at before behind below between beyond by down
during for from in inside into of off on onto out over per since through throughout to toward
towards under until up upon via with within without
and or nor but yet so if then than because although though unless whether while as else therefore
thus also too very really quite rather just only even still already again ever never always often
sometimes here there now not yes yeah yep nope oh ok okay well like maybe perhaps actually
etc e.g i.e vs tl;dr tl:dr tl,dr tldr
im ive dont doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt havent hasnt
youre youve theyre thats theres whats hes shes
"""
_SUBJECTS = "i you he she it we they that there here who what where how"
_NEGATED = "do does did is are was were has have had could would should might must need ca wo ai"

STOP_WORDS = {*_WORDS.split(), "let's", "y'all"}
STOP_WORDS |= {f"{s}'{end}" for s in _SUBJECTS.split() for end in ("m", "s", "re", "ve", "d", "ll")}
STOP_WORDS |= {f"{verb}n't" for verb in _NEGATED.split()}
STOP_WORDS |= {f"{verb}'ve" for verb in ("could", "would", "should", "might", "must")}

# Terms on their own, but a phrase that begins or ends with one is filler: "lot of people".
_LIGHT = """
able ago amount couple feel feels going kind let looks lot lots made make makes making need needs
plenty pretty probably say see seems sounds sure take thanks thing things think try trying want
wanted wants way
"""
LIGHT_WORDS = frozenset(_LIGHT.split())
