"""The English that the verifier knows. The lists are model-written."""

from decisions.conversation.lexicon import word_set


def _classes(text: str) -> dict[str, str]:
    """Map each word of a line to the line's first word."""
    return {word: words[0] for words in map(str.split, text.splitlines()) for word in words}


# Grammar and politeness. Particles that have opposites, such as "off", "up" and "before", are left out.
EMPTY = word_set("""
    a an the this that these those some any am is are was were be been being do does did done have has had having
    can could will would shall should may might must ought i me my mine myself we us our ours ourselves you your
    yours yourself u ur it its itself they them their theirs themselves one ones oneself someone somebody anyone
    anybody something anything there here so then also too very just really quite rather even ever actually
    basically exactly simply please pls kindly hi hello hey thanks what which who whom whose when where why how
    if whether while such own well
""")
# These frame a request or pad it. They can come and go freely, unless written as a name.
LIGHT = word_set("""
    tell explain describe know want wanna need wonder think believe feel mean meant meaning define definition
    concept idea term phenomenon overview information info detail detailed explanation description thing stuff way
    method approach technique tip trick advice suggestion strategy step procedure process guide suggest recommend
    recommendation effective effectively efficient efficiently proper properly easily main major key core basic
    essential primary principal fundamental true truly actual possible possibly likely available different various
    certain specific particular generally usually typical typically common commonly normally people person guy
    opinion view thought exist happen able try going consider called behind personally overall successfully
    completely totally definitely highly directly perfectly helpful lot much many most get got
    basics fundamentals gist briefly
""")
# These light words can also be the point: a primary key, the basic plan, a process. So none may be replaced.
SOMETIMES_HEAVY = word_set("""
    mean term method procedure process guide view description main major key core basic essential primary principal
    true actual common specific effective available people person
    get got
""")
# What "get" can stand for. Any other verb in its place asks something else: get a refund, issue a refund.
GETTING = word_set("obtain find become earn gain buy achieve increase")
# One of these turns or narrows a question however close the vectors lie, so both questions need it.
DECISIVE = word_set("""
    before after until since off out up down over under above below against beyond outside near instead besides
    only all both same other another former previous next last past future old new early late
    less least few fewer worse worst bad wrong false fake rare minor minimum maximum min max pro plus mini half double
    north south east west northern southern eastern western left right upper lower secondary
    stop prevent avoid ban exempt fail lack refuse deny reject undo reverse cancel delete disable free
    he she man woman male female child baby infant adult pregnant
    importance effect cause role component advantage disadvantage type history price symptom risk alternative
    criticism example application height depth width weight age size distance speed chance
    online offline international domestic foreign local commercial residential corporate wholesale retail student
    ascending descending abort senior junior annual monthly weekly daily temporary permanent manual automatic wireless
    indoor outdoor premium
    january february march april may june july august september october november december spring summer autumn
    winter monday tuesday wednesday thursday friday saturday sunday weekend today tonight tomorrow yesterday now
    latest current recent thirteen fourteen sixteen seventeen eighteen nineteen
    thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
""")
# Each line is one meaning. Only words that can stand for each other in nearly any question are grouped.
SYNONYMS = _classes("""
    importance important significance significant
    effect impact affect influence consequence implication repercussion
    cause reason
    role function purpose
    component part
    advantage benefit pro upside merit perk
    disadvantage drawback con downside demerit
    difference differ distinction distinguish
    compare comparison
    type kind sort
    history background
    price cost
    buy purchase bought
    fix repair mend troubleshoot
    delete remove erase rid
    change modify alter switch
    improve enhance improvement
    increase raise boost
    reduce decrease lessen minimize
    choose select pick chose chosen
    prepare preparation prep
    learn study learnt
    earn make made
    begin start began begun
    obtain acquire receive
    good best great top nice suitable
    easy easiest simple simplest
    recover retrieve regain
    handle cope deal overcome combat tackle conquer
    stop quit
    big large huge enormous massive
    biggest largest
    small little tiny
    fast quick quickly rapidly
    fastest quickest
    hard difficult tough challenging
    hardest toughest
    cheap inexpensive affordable
    favorite favourite
    color colour
    center centre
    film movie
    photo picture photograph pic image
    website site
    app application
    phone smartphone cellphone mobile
    car automobile
    tv television
    child kid children
    man men
    woman women
    company firm
    country nation
    doctor physician
    illness disease
    symptom sign
    problem issue trouble
    error fault
    chance probability odds likelihood possibility
    alternative substitute replacement
    usa america
    math maths mathematics
    internet online
    foot feet
    tooth teeth
    mouse mice
    life lives
    lose lost loss
    win won
    write wrote written
    see saw seen watch
    eat ate eaten
    pay paid
    sell sold
    build built construct
    convert conversion
    relation relationship
    college university institute
    similar like
    require requirement prerequisite
    find found locate
    destination place
    give gave given
    take took taken
    go went gone
    know knew known
    come came
    become became
    speak spoke spoken
    forget forgot forgotten
    die died dying dead death
    grow grew grown growth
    teen teenager
    beginner novice newbie
    trip journey
    gene genetic
    answer reply
    hire recruit
    correct accurate
    ok okay fine acceptable
    everyone everybody
    technology tech
    exam examination
    holiday vacation
    trait characteristic
    famous popular
    job career
    he him his himself
    she her hers herself
    all every each
    kg kilogram kilo
    km kilometre kilometer
    lb lbs pound
    $ dollar usd
    € euro eur
    % percent
    rupee rs inr
    employee staff
    configure configuration
    install installation
    cancel cancellation
    allowed permitted
    safe safety
    harmful dangerous
    eliminate eradicate
    scared afraid
    smart intelligent clever
    rich wealthy
    lawyer attorney
    salary wage
    bike bicycle
    amazing incredible awesome wonderful fantastic
    weird strange odd bizarre
    weirdest strangest
    interesting fascinating
    beautiful gorgeous
    entire complete whole
    real genuine
    under below beneath
    near nearby
    abroad overseas
    annual yearly
    expensive costly pricey
    necessary mandatory compulsory
    enough sufficient
    ill sick
    happy joyful
    angry furious
    tired exhausted
    mistake blunder
    goal aim objective
    help assist
    use utilize usage
    treat treatment
    invent invention
    discover discovery
    decide decision
    solve solution
    analyze analyse analysis
    pronounce pronunciation
    pregnant pregnancy
    succeed success
    fail failure
    marry marriage
    say said
    teach taught
    catch caught
    fight fought
    send sent
    spend spent
    keep kept
    sleep slept
    meet met
    run ran
    drive drove driven
    break broke broken
    steal stole stolen
    hide hid hidden
    fly flew flown
    computer pc
    program programme
    ad advert advertisement
    fridge refrigerator
    plane airplane aeroplane aircraft
    medicine medication
    clothes clothing
    mother mom mum
    father dad
""")
# "How tall is it" asks for its height.
MEASURES = _classes(
    "height tall high\ndepth deep\nwidth wide\nweight heavy\nage old\nsize big large\ndistance far\nspeed fast\n"
    "chance likely\ncost expensive"
)
NUMBERS = _classes(
    "0 zero\n2 two\n3 three\n4 four\n5 five\n6 six\n7 seven\n8 eight\n9 nine\n10 ten\n11 eleven\n12 twelve\n"
    "15 fifteen\n20 twenty\n1st first\n2nd second\n3rd third\n4th fourth\n5th fifth"
)
NEGATIONS = word_set("not no never without none nor neither nobody nothing non except excluding")
# What a preposition makes of the words after it. The verifier compares these roles, not the prepositions.
ROLES = _classes("""
    of
    to into onto toward towards
    from
    by
    than
    for
    with via through using
    in at on inside within during across upon among around
    about regarding concerning
    between
    as
    and but
    or vs versus
""")
# A single letter after one of these is a label: vitamin A, World War I.
LABELLED = word_set("""
    vitamin hepatitis influenza type class grade group plan option part section appendix series phase stage level
    schedule form model size war chapter volume category
""")
