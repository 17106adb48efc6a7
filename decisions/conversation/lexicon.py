"""Closed lists of English words. Unlike patterns, these are grammar, so operators do not edit them."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUESTION_WORDS = word_set("what which who whom whose when where why how whats wheres whos hows")
AUXILIARIES = word_set("""
    am is are was were be been being do does did have has had can could will would shall should may might
    must isn't aren't wasn't weren't don't doesn't didn't haven't hasn't can't cannot couldn't won't wouldn't
    shouldn't dont doesnt didnt cant wont isnt
""")
DETERMINERS = word_set("a an the this that these those some any each every another no all both either")
PREPOSITIONS = word_set("""
    about above across after against along among around as at before behind below beside besides between by
    despite down during except for from in inside into near of off on onto out outside over per regarding
    since than through to toward towards under until up upon versus via vs with within without
""")
PRONOUNS = word_set("""
    i me my mine myself we us our ours you your yours yourself u ur he him his himself she her hers herself it
    its itself they them their theirs themselves one ones something anything everything nothing someone
    anyone everyone somebody anybody im ive thats youre
""")
FUNCTION_WORDS = (
    QUESTION_WORDS
    | AUXILIARIES
    | DETERMINERS
    | PREPOSITIONS
    | PRONOUNS
    | word_set("""
        and or but nor so if because while whether though although then not there here also too very just only
        really quite rather even still yet ever again else more most much many few less other others such same
        own now well actually basically exactly maybe perhaps anyway please pls plz kindly let bit little lot
        further
    """)
)
# These frame a request without saying what it is about.
REQUEST_WORDS = word_set("""
    tell explain describe show give know want wanted need like wonder wondering curious ask asking say said
    mean meant mention mentioned get got go find help think talk hear learn understand look looking interested
    thing things stuff info information detail details question kind sort way
""")
PLEASANTRIES = word_set("""
    hi hello hey hiya thanks thank thx cheers bye goodbye ok okay yes yeah yep yup no nope sure great good
    nice cool fine awesome perfect welcome sorry morning afternoon evening wow oh ah hmm um uh lol haha
    interesting alright right glad today assist doing test testing fascinating helpful
""")
IMPERATIVES = word_set("""
    add analyse analyze answer calculate check classify compare compose condense convert correct create debug
    define describe draft edit expand explain extract find fix format generate give help identify improve list
    look make name outline paraphrase please polish proofread provide put read recommend refactor rephrase
    review rewrite search shorten show simplify sort suggest summarise summarize tell translate turn use write
    based using given according
""")
# Nouns that are always the something *of* something, so that a question with only these has no subject.
ASPECTS = word_set("""
    ability accuracy address advantage age aim alternative amount answer application approach area argument
    aspect author availability average background basic battery beginning benefit budget capacity case
    catch category cause challenge chance change character characteristic choice color colour comparison
    competitor complication component con concern condition consequence contribution cost course creator
    criticism cure danger date deadline default definition depth development diagnosis difference dimension
    disadvantage discount distance dosage dose downside drawback duration effect element eligibility end
    evidence example exception fact factor feature fee finding form founder function future goal guarantee
    height history hour idea impact implication importance improvement influence ingredient instruction issue
    length level life lifespan lifetime limit limitation location market material maximum meaning member
    method minimum model name number objective option origin outcome owner part penalty people percentage
    performance period place point population price principle pro problem procedure process property pros purpose
    quality range rate rating reaction reason reception recommendation relation relationship replacement
    requirement response restriction result review risk role rule side sign significance similarity size
    solution source spec specification speed stage start status step strength structure successor symptom
    syntax technique temperature term theme time timeline tip total tradeoff treatment trend type usage use
    value variant variation variety version warranty weakness weight width work year article day week month
    ceo cfo cto coo founder leader manager director president chairman headquarters revenue
""")
GENERAL_ADJECTIVES = word_set("""
    available bad basic best better big biggest common current different early easy exact famous first general
    good important interesting key known large largest last late later latest main major new next notable old original
    overall popular possible potential previous primary real recent second significant similar small special
    specific third top typical usual various worst
""")
NO_CONTENT = FUNCTION_WORDS | REQUEST_WORDS
