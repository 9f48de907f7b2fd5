"""The wordings by which a prompt is taken for a correction, a preference or a standing rule.

They are in lower case, with no apostrophes. In each text, "|" parts the phrases.
"""


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {phrase.strip()} " for phrase in text.split("|") if phrase.strip())


# These tell of the future, of the team or of the speaker's taste, wherever they stand.
TELLING = _phrases(
    """
    from now on|from here on|going forward|in future|in the future|future reference|next time|for later|now on|
    as a rule|rule of thumb|general rule|the rule|our rule|house rule|house style|our style|our convention|
    the convention|convention here|by convention|policy|our standard|no exceptions|in general|generally|as a habit|
    a habit|remember that|remember to|remember this|please remember|keep in mind|bear in mind|make a note|
    for the record|fyi|heads up|just so you know|so you know|note that|note for|i prefer|id prefer|i would prefer|
    we prefer|preference|id rather|i would rather|i much prefer|i like|i dont like|i do not like|i hate|i dislike|
    i cant stand|not a fan|i usually|i always|i never|i only|i dont want to see|i dont ever|ever again|i told you|
    ive told you|i already said|i said|ive said|how many times|you keep|you always|you never|same mistake|again with|
    second time|third time|why did you|why would you|why are you|why do you|who told you|didnt ask|never asked|
    what i asked|i had to|can you not|could you not|can you stop|could you stop|whenever you|when you add|
    when you write|when you change|when you touch|when you finish|when youre|when you commit|when you mention|
    when you rename|when you make|when you run|when you create|before you|unless you|if you|if youre|every time you|
    any time you|anytime you|when i say|when i ask|unless i|without asking|ask me|ask first|check with me|ask before|
    you dont need|you dont have to|you shouldnt|you should always|you should never|you must|you only|you cant|
    in this repo|in this project|in this codebase|in this code base|in this house|on this project|on this team|
    on this machine|on my machine|this repo uses|this project uses|this codebase|this team|our team|the team agreed|
    around here|here we|not how we|isnt how we|is how we|the way we|thats not how|is banned|are banned|forbidden|
    not allowed|isnt allowed|arent allowed|off limits|not ok|not okay|not acceptable|not an option|no no|cheating|
    deprecated|is legacy|by hand|hand edit|must not|mustnt|must never|must always|should always|should never|
    is never|are never|are always|only ever|belongs in|belong in|belongs to|go in|goes in|go under|goes under|
    go through|goes through|live in|lives in|live next|live under|in review|through review|keep doing|wrong place|
    anything that|anything new|for anything|for everything|everywhere|for all our|all our|every single|by default|
    pet peeve|rather than|style here|the style|for any|in any|for every|in every|per commit|per pr|is always|
    always use|never use|always run|we have a rule|were a|were on|i find|whenever it|in anything|have to be|
    has to be|have to go|has to go|the team|standard|convention|conventions|is required|are required|mandatory|
    is fine but|

    ab jetzt|ab sofort|künftig|zukünftig|in zukunft|nächstes mal|nächste mal|merk dir|merke dir|bei uns|
    grundsätzlich|schon wieder|hör auf|jedes mal|lieber|bitte keine|bitte immer|bitte nie|niemals|wir nicht|
    wir immer|wir nutzen|wir verwenden|wir benutzen|wir schreiben|in diesem projekt|gar nicht|in dem projekt|du hast|
    gesagt|bevorzuge|immer erst|bevor du|

    de ahora en adelante|a partir de ahora|la próxima|recuerda|acuérdate|prefiero|no me gusta|te dije|te he dicho|
    en este proyecto|en este repo|usamos|hacemos|nombramos|ponemos|deja de|otra vez|no me|siempre que|siempre en|
    van en|la regla|convención|no vuelvas|sin preguntar|

    désormais|dorénavant|à lavenir|à partir de maintenant|prochaine fois|retiens|souviens toi|je préfère|jaime pas|
    je naime pas|chez nous|on utilise|on nutilise|on ne|arrête de|tu as encore|tas encore|je tai dit|tai déjà|
    dans ce projet|sur ce projet|la règle|jamais de|tu oublies|à chaque fois que tu|convention|

    daqui pra frente|daqui para frente|a partir de agora|de agora em diante|de novo em|você mexeu|próxima vez|lembra|
    lembre|guarda isso|prefiro|não gosto|já falei|já disse|já te|nesse projeto|neste projeto|a gente|para de|pare de|
    padrão do|nosso padrão|sempre que|não precisa|não pode|a regra|sem me|

    впредь|на будущее|в дальнейшем|в следующий раз|с этого момента|запомни|у нас|не принято|хватит|перестань|
    опять ты|ты опять|ты снова|сколько раз|я же говорил|я же просил|предпочитаю|мне удобнее|мне не нравится|
    в этом проекте|договоримся|не пиши|не делай|не используй|без спроса|всегда|мы используем|мы не|
    """
)

# These begin a clause that gives a standing order.
OPENING = _phrases(
    """
    never|always|dont|do not|stop|quit|avoid|prefer|use|only|no more|no need|remember|every|all|anything|everything|
    whenever|keep|leave|stick to|make sure|nit|wrong|thats wrong|thats not|not|too long|too verbose|be|any|
    instead of|new code|for new|immer|nie|keine|nunca|siempre|sempre|toujours|jamais|pas de|никогда|
    """
)
# After an opening, these make it a report or a request of the moment.
NOT_OPENING = _phrases(
    """
    never mind|dont know|dont worry|dont think|dont see|dont understand|dont get|dont have|dont care|dont mind|
    any idea|any ideas|any chance|any luck|any update|stop the|stop it|stop there|use the first|use the second|
    use that|use this|use option|use it|keep going|keep it|keep the|keep that|leave it|leave the|leave that|all good|
    all green|all tests|all the|all of|all done|everything is|everything works|everything looks|every time i|
    not sure|not yet|not really|not working|not quite|not that|not now|not bad|only the|only for|only on|only in|
    only when|only happens|wrong window|wrong chat|anything else|make sure it|make sure the|whenever i|always the|
    immer noch|toujours pas|siempre se|nunca llega|
    """
)
LEADING_UP = set(
    "please pls plz and but so also just ok okay no nope hm hmm ugh yes yeah oh btw actually bitte ojo".split()
)

# With these, an order is for the task at hand.
FOR_NOW = _phrases(
    """
    for now|yet|this time|this once|for this one|for this run|for this demo|for the moment|right now|today|for a sec|
    erstmal|por ahora|pour linstant|por enquanto|пока|
    """
)
ASKING = set("what whats where which who how is are does do did was were should would will has have any".split())

# After "we" or "you", these tell of a plan or of news, and not of a custom or of a mistake.
NOT_A_CUSTOM = set(
    """
    need needed should could can cant will would might may got get were was had have are want wanted just also still now
    did didnt started saw see seem think shipped deployed added lost hit talked discussed know said suggested mentioned
    proposed changed fixed described to the a and in go do
    """.split()
)
DONE_WRONG = set("wrote put made went forgot broke left ran took did didnt just again still said keep set".split())

# Before or after "not", these make it a plain denial.
DENYING = set("is are was were am im its thats do does did could can will would has have but still or if why".split())
DENIED = set("sure found a an on in that this now yet quite really enough".split())

# Scripts without spaces, where a phrase is looked for as it stands.
UNSPACED = """
    以后 今后 下次 从现在 记住 记得 我们项目 我们都 我们这 我们用 我们不 统一用 一律 规范 约定 别再
    不要再 不要用 不要每 不用每 每次都 多少遍 说过 你又 我不喜欢 我喜欢 我习惯 不许 不准 禁止 永远不
    必须 都用 都要
    今後 これから 次から 次回から 覚えて うちでは うちの このリポジトリでは このプロジェクトでは 決まり
    方針 ルール 規約 統一 前にも 何度も 勝手に 使わないで やめて いつも 常に 好み 好きじゃ 頼んでない
    毎回 しないこと ようにして
""".split()
