"""The wordings by which a prompt is taken for a correction, a preference or a standing rule.

They are in lower case, with no apostrophes. English comes first, then German, Spanish, French, Portuguese and Russian.
"""


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {phrase.strip()} " for phrase in text.split("|") if phrase.strip())


# These speak of the future, of the team's ways or of the speaker's taste, in whatever prompt they stand.
TELLING = _phrases(
    """
    from now on|from here on|going forward|in future|in the future|future reference|next time|now on|as a rule|
    rule of thumb|general rule|our rule|house rule|house style|our style|our convention|the convention|
    convention here|by convention|company policy|team policy|our policy|our standard|no exceptions|a habit|
    remember that|remember to|remember this|please remember|keep in mind|bear in mind|make a note|for the record|
    note for|i prefer|id prefer|i would prefer|we prefer|my preference|general preference|id rather|i would rather|
    id always|i much prefer|i dont like|i do not like|i hate|i dislike|i cant stand|not a fan|i usually|i always|
    i dont want to see|i dont ever|ever again|i told you|ive told you|i already said|ive said|how many times do|
    you keep|you always|you never|same mistake|third time you|second time you|why did you|why would you|
    why do you keep|who told you|didnt ask|never asked|what i asked|can you not|could you not|can you stop|
    could you stop|whenever you|every time you|any time you|anytime you|when i say|when i ask|unless i|
    without asking|ask me before|ask first|check with me|ask before|you dont need|you dont have to|you shouldnt|
    you should always|you should never|you must|you only|in this codebase|in this code base|on this team|
    this repo uses|this project uses|the team agreed|around here|not how we|isnt how we|is how we|the way we|
    thats not how|is banned|are banned|off limits|not acceptable|an acceptable|not an option|isnt an option|no no|
    a no go|off the table|no place in|keep doing|pet peeve|changed my mind about|style here|how id like|how i like|
    every single time|

    ab jetzt|ab sofort|künftig|zukünftig|in zukunft|nächstes mal|nächste mal|merk dir|merke dir|bei uns|
    grundsätzlich|schon wieder|hör auf|jedes mal|mir lieber|mir sind|sind mir|bitte keine|bitte immer|bitte nie|
    niemals|wir nicht|wir immer|in diesem projekt|in dem projekt|du hast|hab dir|bevorzuge|immer erst|bevor du|
    nichts verloren|will ich nicht|geht gar nicht|lieber als|

    de ahora en adelante|a partir de ahora|la próxima|recuerda|acuérdate|acostúmbrate|prefiero|me gusta|te dije|
    te he dicho|en este proyecto|en este repo|usamos|hacemos|nombramos|ponemos|deja de|otra vez|no me metas|
    no me pongas|siempre que|siempre en|van en|van contra|la regla|convención|no vuelvas|sin preguntar|por tu cuenta|
    dos veces que|tres veces que|cada vez que|nada de|

    désormais|dorénavant|à lavenir|à partir de maintenant|prochaine fois|retiens|souviens toi|je préfère|jaime pas|
    je naime pas|chez nous|on utilise|on nutilise|on ne|arrête de|tu as|tas encore|je tai dit|tai déjà|
    dans ce projet|sur ce projet|la règle|jamais de|plus jamais|tu oublies|fois que tu|quand tu|pas la peine|
    toutes les commandes|

    daqui pra frente|daqui para frente|a partir de agora|de agora em diante|próxima vez|lembra|lembre|guarda isso|
    prefiro|não gosto|já falei|já disse|já te|nesse projeto|neste projeto|a gente|para de|pare de|padrão do|
    nosso padrão|sempre que|toda vez que|não precisa|não pode|não se|não faz mais|a regra|sem me|você mexeu|
    você disse|

    впредь|на будущее|в дальнейшем|в следующий раз|с этого момента|запомни|у нас|не принято|хватит|перестань|опять|
    ты снова|сколько раз|я же говорил|я же просил|предпочитаю|мне удобнее|мне не нравится|в этом проекте|в проекте|
    договоримся|не пиши|не делай|не используй|не надо|без спроса|всегда|мы используем|мы не|только через|нигде|
    обязательны|для всех|
    """
)

# These only hint at a rule, and count where the prompt is no task or report of a fault.
HINTING = _phrases(
    """
    is never|are never|should never|can never be|is always|are always|should always|be nice if you|be great if you|
    must|mustnt|shouldnt|policy|convention|conventions|standard|generally|in general|fyi|heads up|so you know|
    note that|i like|i only|i said|i had to|i find|i dont need|i dont want|belong on|why are you|why do you|when you|
    when youre|before you|unless you|if youre|ask me|your edit|your change|this repo|this project|this codebase|
    this team|this site|this machine|this package|our team|the team|in our|our tests|our docs|here we|used here|
    throughout|forbidden|not allowed|isnt allowed|arent allowed|not ok|not okay|cheating|deprecated|is legacy|
    by hand|hand edit|hand editing|generated|only ever|belongs in|belong in|belongs to|go in|goes in|go into|
    go under|goes under|go through|goes through|live in|lives in|live next|live under|in review|through review|
    our review|wrong place|anything that|anything new|for anything|in anything|for everything|everywhere|all our|
    for any|in any|on any|any of|for every|in every|on every|after each|after every|per commit|per pr|rather than|
    the style|sentence case|camel case|snake case|title case|were a|were on|have to be|has to be|have to go|
    has to go|is required|are required|is fine in|is fine for|so no|so dont|otherwise|stays|every time|the rule|
    """
)

# These begin a clause that gives a standing order.
OPENING = _phrases(
    """
    never|always|dont|do not|stop|quit|avoid|prefer|use|only|no more|no need|remember|every|all|anything|everything|
    whenever|keep|leave|stick to|make sure|nit|wrong|thats wrong|thats not|too long|too verbose|be|any|instead of|
    new code|for new|again with|if you|pin|immer|nie|keine|nunca|siempre|sempre|no hagas|no uses|toujours|jamais|
    pas de|никогда|
    """
)
# With these, such a clause is a report, or a request of the moment.
NOT_OPENING = _phrases(
    """
    never mind|dont know|dont worry|dont think|dont see|dont understand|dont get|dont have|dont care|dont mind|
    any idea|any ideas|any chance|any luck|any update|stop the|stop it|stop there|use the first|use the second|
    use that|use this|use option|use it|keep going|keep it|keep the|keep that|keep both|keep ours|keep theirs|
    leave it|leave the|leave that|all good|all green|all tests|all the|all of|all done|everything is|
    everything works|everything looks|every time i|only the|only for|only on|only in|only when|only happens|
    wrong window|wrong chat|anything else|make sure it|make sure the|whenever i|always the|immer noch|toujours pas|
    siempre se|nunca llega|
    """
)
LEADING_UP = set(
    """
    please pls plz and but so also just ok okay no nope hm hmm ugh yes yeah oh btw actually here because bitte ojo
    """.split()
)

# With these, an order is for the task at hand.
FOR_NOW = _phrases(
    """
    for now|yet|this once|for this one|for this run|for this demo|for the moment|right now|today|for a sec|erstmal|
    por ahora|pour linstant|por enquanto|пока|
    """
)
# These make a prompt a report of a fault, or a call for help.
REPORTING = _phrases(
    """
    im getting|i get|im seeing|i see|getting a|doesnt work|not working|isnt working|broken|crashes|crashing|fails|
    failing with|bug|ticket|any idea|any ideas|can you check|can you look|take a look|look into|find out|figure out|
    investigate|supposed to|says|reported|reporting|wont|doesnt|happens|shows|i suspect|not sure|wondering|
    """
)
TASKS = set(
    """
    add write fix create implement make build update change remove delete rename move convert refactor set show
    explain find check run try generate replace extract split port upgrade bump install lets let now can could would
    """.split()
)
ASKING = set(
    """
    what whats where which who how is are does do did was were should would will has have any why
    """.split()
)

# After "we", these tell of a plan or of news, and not of a custom.
NOT_A_CUSTOM = set(
    """
    need should could can cant will would might may got get were was had have are want just also still now did didnt
    saw see seem think lost hit know said to the a and in go do
    """.split()
)
DONE_WRONG = set(
    """
    wrote put made went forgot broke left ran took did didnt just again still keep set
    """.split()
)

# Before or after "not", these make it a plain denial.
DENYING = set(
    """
    is are was were am im its thats do does did could can will would has have but still or if why
    """.split()
)
DENIED = set(
    """
    sure found a an on in that this now yet quite really enough
    """.split()
)

# Chinese and Japanese have no spaces, so a phrase is looked for as it stands.
UNSPACED = """
    以后 今后 下次 从现在 记住 记得 我们项目 我们都 我们这 我们用 我们不 统一用 一律 规范 约定 别再
    不要再 不要用 不要每 不用每 每次 多少遍 说过 你又 你刚才 没让你 我不喜欢 我喜欢 我习惯 不许 不准
    禁止 永远不 必须 都用 都要 尽量
    今後 これから 次から 次回から 覚えて うちでは うちの このリポジトリでは このプロジェクトでは 決まり
    方針 ルール 規約 統一 前にも 何度も 勝手に 使わないで やめて いつも 常に 好み 好きじゃ 苦手
    基本的に 頼んでない 毎回 しないこと ようにして ものじゃない
""".split()
