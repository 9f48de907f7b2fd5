"""What ranking knows about English: its function words, its words for asking, and its irregular forms."""

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by can cannot could
    did do does doing done during each for from had has have having he her here hers him his how i if in into is it
    its just me might more most must my no nor not of off on once only or other our ours out over own same shall she
    should so some such than that the their theirs them then there these they this those through to too under until
    up us very was we were what when where which while who whom whose why will with would you your yours
    """.split()
)

# What people say to steer an agent, whatever the task is about.
ASKING_WORDS = frozenset(
    """
    please thank thanks ok okay yes sure good great help continue proceed go ahead try retry make let look see show
    tell explain know think want need get fix work works figure find keep now
    """.split()
)

# Each base form, then the forms that no stemmer can bring back to it.
_IRREGULAR = """
    become became; begin began begun; bite bitten; blow blew blown; break broke broken; bring brought; build built;
    buy bought; catch caught; choose chose chosen; come came; deal dealt; dig dug; draw drew drawn; drink drank drunk;
    drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt; fight fought; find found; fly flew flown;
    forget forgot forgotten; freeze froze frozen; get got gotten; give gave given; go goes went gone; grow grew grown;
    hang hung; hear heard; hide hid hidden; hold held; keep kept; know knew known; lead led; learn learnt; leave left;
    lend lent; lose lost; make made; mean meant; meet met; pay paid; ride rode ridden; run ran; say said; see saw seen;
    seek sought; sell sold; send sent; shoot shot; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken;
    spend spent; stand stood; steal stole stolen; swim swam swum; take took taken; teach taught; tell told;
    think thought; throw threw thrown; understand understood; wake woke woken; wear wore worn; win won;
    write wrote written; child children; foot feet; man men; mouse mice; person people; tooth teeth; woman women
"""
BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR.split(";")) for form in forms}
