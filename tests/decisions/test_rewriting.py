import pytest

from decisions.optimizer import extract_search_terms
from tests.decisions.histories import ABOUT_TENT, chat

OTTERS = chat("Tell me about otters", "They are playful mammals of rivers and coasts.")
WEATHER = chat("What's the weather in Paris?", "It is cloudy.")
CHIEF = chat("Who is the CEO of Halden Logistics?", "That is Ingrid Solheim, since 2021.")
CURIE = chat(
    "Who was Marie Curie?", "A physicist, married to Pierre Curie.", "Where was she born?", "In Warsaw."
)
OFFERS = chat(
    "Can you recommend an espresso machine?",
    "1. **Bellino Mini** - compact\n2. **Gallo Classic** - easy to repair\nShall I check their prices?",
)
BAG = chat("How much does my bag weigh?", "It weighs 23 kg.")
PASSWORD = chat("How do I reset my password?", "Open Settings and choose Reset.")
KEY = chat("How do I create an API key?", "Open Settings and choose Keys.")
LEAVE = chat("What is the parental leave policy?", "Employees get 16 weeks.")
SHIPPING = chat("Wie lange dauert der Versand nach Österreich?", "Drei Werktage.")
SINGER = chat("Who is Mara Lind?", "A Swedish singer. She began in folk music.")
DEBUT = SINGER + chat("What was her first album?", "It was Night Ferry, produced by Tom Ekdal.")
FIRM = chat("Tell me about Halden Logistics", "A freight firm.", "Where are they based?", "In Oslo.")
BOOKS = chat("Which books teach sailing?", "1. **Sea Sense** - the basics\n2. **The Long Way** - a memoir")
ORDER = [
    {"role": "system", "content": "You are Shop Bot."},
    {"role": "user", "content": [{"type": "text", "text": "where is my order"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function"}]},
    {"role": "tool", "tool_call_id": "1", "content": '{"product": "Aero Kettle X2", "status": "shipped"}'},
    {"role": "assistant", "content": "It shipped yesterday."},
]


@pytest.mark.parametrize(
    ("history", "prompt", "query"),
    [
        (ABOUT_TENT, "and the weight?", "weight of the Fernline 200 tent"),
        (ABOUT_TENT, "Thanks! Does it come in red?", "Does the Fernline 200 tent come in red?"),
        (ABOUT_TENT, "is this tent good in snow", "is the Fernline 200 tent good in snow"),
        (OTTERS, "how long do they live?", "how long do otters live?"),
        (OTTERS, "What are their predators?", "What are otters' predators?"),
        (OTTERS, "what about beavers?", "Tell me about beavers"),
        (WEATHER, "and in Rome?", "What's the weather in Rome?"),
        (KEY, "can it be limited to one collection", "can an API key be limited to one collection"),
        (KEY, "Can it be used to delete documents?", "Can an API key be used to delete documents?"),
        (KEY, "Is it visible to other users?", "Is an API key visible to other users?"),
        (KEY, "no wait, how do I revoke it", "how do I revoke an API key"),
        (KEY, "hmm ok and how do I revoke it", "how do I revoke an API key"),
        (KEY, "btw where is the cafeteria", "where is the cafeteria"),
        (KEY, "Would it be possible to book a room?", "Would it be possible to book a room?"),
        (chat("Is there a manual in French?", "Yes."), "and Spanish?", "Is there a manual in Spanish?"),
        (chat("Does Atlas support German?", "Yes."), "what about Chinese", "Does Atlas support Chinese?"),
        (WEATHER, "sorry I meant in Rome", "What's the weather in Rome?"),
        (WEATHER, "oh no I meant Rome", "What's the weather in Rome?"),
        (WEATHER, "thanks what about Rome?", "What's the weather in Rome?"),
        (WEATHER, "what about tomorrow?", "What's the weather in Paris tomorrow?"),
        (CHIEF, "and the CFO?", "CFO of Halden Logistics"),
        (CHIEF, "What about Norvik?", "Who is the CEO of Norvik?"),
        (CURIE, "When did she die?", "When did Marie Curie die?"),
        (
            CURIE + chat("Who was Pierre Curie?", "A physicist."),
            "When did he die?",
            "When did Pierre Curie die?",
        ),
        (OFFERS, "does the second one have a grinder?", "does Gallo Classic have a grinder?"),
        (BAG, "Is that a lot?", "Is 23 kg a lot? bag weigh"),
        (BAG, "Is that normal?", "Is 23 kg normal? bag weigh"),
        (
            chat("What is the price of the Fernline 200 tent?", "The Fernline 200 tent is 310 euros."),
            "Is that cheap?",
            "Is 310 euros cheap? Fernline 200 tent price",
        ),
        (PASSWORD, "Can I do that on mobile?", "Can I reset my password on mobile?"),
        (PASSWORD, "it says token expired", "it says token expired reset my password"),
        (chat("How do I sign up?", "Fill in the form."), "Is it free?", "Is it free? sign up"),
        (chat("How do I sign up?", "Fill in the form."), "Can I do it by phone?", "Can I sign up by phone?"),
        (LEAVE, "what about sick leave?", "What is the sick leave policy?"),
        (chat("What is a kiln?", "An oven."), "How hot does it get?", "How hot does a kiln get?"),
        (
            CURIE + chat("What is Radium Hall?", "Her laboratory."),
            "When did she retire?",
            "When did Marie Curie retire?",
        ),
        (
            CURIE + chat("How old is Jane Goodall?", "Ninety."),
            "Where did she study?",
            "Where did Jane Goodall study?",
        ),
        (ORDER, "how do I descale it?", "how do I descale Aero Kettle X2?"),
        (
            chat("my printer won't print", "Which model is it?"),
            "an Epson L3",
            "my printer won't print an Epson L3",
        ),
        (
            OTTERS + chat("How do I reset my router?", "Hold the button."),
            "Is it safe?",
            "Is the router safe?",
        ),
    ],
)
def test_a_follow_up_is_made_to_stand_alone(decide, history, prompt, query):
    assert decide(prompt, history)["query"] == query


@pytest.mark.parametrize("prompt", ["How many complaints were there?", "Is anyone there?"])
def test_a_there_that_means_no_place_stays(decide, prompt):
    assert decide(prompt, chat("How do I claim in Expensify?", "Upload it."))["query"].startswith(prompt)


@pytest.mark.parametrize(
    ("history", "prompt", "carried"),
    [
        (CHIEF, "where did she study?", "Ingrid Solheim"),
        (OTTERS, "are there any in Scotland?", "otters"),
        (chat("hi", "Hello!") + OTTERS + chat("are they rare?", "No.") * 12, "what do they eat?", "otters"),
        (
            [
                {"role": "user", "parts": [{"text": "Tell me about otters"}]},
                {"role": "model", "parts": [{"text": "They are mammals."}]},
            ],
            "what do they eat?",
            "otters",
        ),
        (chat("How do I read a CSV file in pandas?", "Use read_csv."), "can it be gzipped?", "pandas"),
        (SHIPPING, "Und in die Schweiz?", "Versand"),
        (SHIPPING, "Was kostet das?", "Versand"),
        (OTTERS + chat("are they rare?", "No.") * 50, "what do they eat?", "otters"),
        (
            chat("Who owns Dray Foods?", "It came out of the Harlow merger."),
            "Who opposed the merger?",
            "Harlow",
        ),
        (chat("Wie hoch ist die Zugspitze?", "2962 Meter."), "Wer hat sie zuerst bestiegen?", "Zugspitze"),
        (
            None,
            "How do I fix this?\n\nTraceback:\n  File 'a.py', line 1\nKeyError: 'colour'",
            "KeyError: 'colour'",
        ),
    ],
)
def test_the_query_carries_what_the_prompt_points_at(decide, history, prompt, carried):
    assert carried in decide(prompt, history)["query"]


@pytest.mark.parametrize(
    ("history", "prompt"),
    [
        (ABOUT_TENT + chat("and the weight?", "1.9 kg."), "tell me more about the Brookhop stove"),
        (ABOUT_TENT, "How do I cancel the subscription?"),
        (ABOUT_TENT, "Is it safe to drink rainwater?"),
        (OTTERS, "How long do tortoises live?"),
        (LEAVE, "How many vacation days do I get?"),
        (SHIPPING, "Haben Sie eine Filiale in Wien?"),
        (OTTERS, "What is a kiln and how does it work?"),
        (CURIE, "When was Albert Einstein born?"),
        (CURIE, "What's the latest news?"),
        (CURIE, "Highest bitcoin price today?"),
        (CURIE, "Any rail strikes tomorrow?"),
    ],
)
def test_a_change_of_topic_leaves_the_old_subject_out(decide, history, prompt):
    assert decide(prompt, history)["query"] == prompt


@pytest.mark.parametrize(
    ("history", "prompt", "query"),
    [
        (DEBUT, "Did it sell well?", "Did Night Ferry sell well? Mara Lind"),
        (
            DEBUT + chat("Did it sell well?", "It reached the Top Ten in Norway."),
            "When was it reissued?",
            "When was Night Ferry reissued? Mara Lind",
        ),
        (DEBUT, "Who played on that album?", "Who played on the album Night Ferry? Mara Lind"),
        (
            SINGER + chat("What was her biggest hit?", 'It was "Out in the Rain", from 2004.'),
            "Who wrote the song?",
            "Who wrote the song Out in the Rain? Mara Lind",
        ),
        (
            SINGER + chat("When did she marry Tom Ekdal?", "In 1998."),
            "Where did they meet?",
            "Where did Mara Lind and Tom Ekdal meet?",
        ),
        (
            SINGER + chat("Was she in a band?", "Yes, she sang with the Harbour Lights."),
            "When did they split up?",
            "When did the Harbour Lights split up? Mara Lind",
        ),
        (
            SINGER + chat("What happened in 2004?", "She left Polar Records."),
            "Why did she leave?",
            "Why did Mara Lind leave? Polar Records",
        ),
        (
            SINGER + chat("When did she tour?", "In 2001-2004.", "When did she move?", "In 2003."),
            "Did she record during that time?",
            "Did Mara Lind record in 2001-2004?",
        ),
        (
            FIRM + chat("When did they buy Norvik?", "In 2019."),
            "How big is it?",
            "How big is Norvik? Halden Logistics",
        ),
        (
            chat("What is a turkey?", "A bird.", "Why did Ben Franklin admire it?", "For its courage."),
            "How did he cook it?",
            "How did Ben Franklin cook it? turkey",
        ),
        (chat("I am going to Lisbon", "Enjoy it."), "How do I get there?", "How do I get to Lisbon?"),
        (
            chat("What are the best restaurants in Tokyo?", "The sushi bars."),
            "What is the cost of living there?",
            "What is the cost of living in Tokyo?",
        ),
        (chat("What is Darwin's theory?", "Evolution."), "Who opposed it?", "Who opposed Darwin's theory?"),
        (
            chat("Who was Salvador Dalí?", "A painter."),
            "Where did Dali live?",
            "Where did Salvador Dalí live?",
        ),
        (
            chat("How does the loyalty scheme work?", "By points."),
            "Is it free?",
            "Is the loyalty scheme free?",
        ),
        (
            chat("Describe heat pumps", "They move heat."),
            "What are the pros and cons?",
            "What are the pros and cons of heat pumps?",
        ),
    ],
)
def test_a_reference_finds_what_has_just_come_up(decide, history, prompt, query):
    assert decide(prompt, history)["query"] == query


@pytest.mark.parametrize(
    ("history", "prompt", "query"),
    [
        (DEBUT, "Did she make any other albums?", "Did Mara Lind make any other albums besides Night Ferry?"),
        (BOOKS, "Any other books?", "Any other books besides Sea Sense and The Long Way? sailing"),
        (
            SINGER + chat("Who did she work with?", "Mostly with Tom Ekdal."),
            "Who else did she work with?",
            "Who else did Mara Lind work with besides Tom Ekdal?",
        ),
    ],
)
def test_a_request_for_others_names_those_already_given(decide, history, prompt, query):
    assert decide(prompt, history)["query"] == query


@pytest.mark.parametrize(
    ("history", "prompt", "left_out"),
    [
        (DEBUT, "Did she win any other prizes?", "Night Ferry"),
        (DEBUT + chat("Who is Jon Aker?", "A drummer."), "Did he make any other albums?", "Night Ferry"),
        (DEBUT + chat("Tell me about Norvik", "A bank."), "When was it founded?", "Mara Lind"),
        (FIRM, "When was it founded?", "Oslo"),
        (
            FIRM[:2] + chat("Who is the CEO?", "Ingrid Solheim.", "Where did she study?", "In Bergen."),
            "When was it founded?",
            "Bergen",
        ),
        (BOOKS, "How long is the book?", "Sea Sense"),
        (OTTERS, "Are there rail strikes in France?", "otters"),
    ],
)
def test_a_name_that_does_not_fit_is_left_out(decide, history, prompt, left_out):
    assert left_out not in decide(prompt, history)["query"]


def test_later_follow_ups_carry_the_new_subject_alone(decide):
    history = ABOUT_TENT + chat("tell me more about the Brookhop stove", "It burns gas.")

    assert decide("and the price?", history)["query"] == "price of the Brookhop stove"


def test_the_rules_engine_rewrites_without_a_model(decide):
    assert decide("and the weight?", ABOUT_TENT, engine="rules")["query"] == "weight of the Fernline 200 tent"


def test_accepting_an_offer_searches_for_what_was_offered(decide):
    accepted, declined = decide("yes please", OFFERS), decide("ok, thanks", OFFERS)

    assert accepted["should_search"]
    assert "espresso machine" in accepted["query"]
    assert "prices" in accepted["query"]
    assert not declined["should_search"]


def test_a_long_turn_keeps_its_closing_question(decide):
    story = "We walked along the coast for days and the weather kept changing. " * 30

    reply = decide(f"{story}Does the Oban ferry take bicycles?")

    assert (reply["should_search"], reply["query"]) == (True, "Does the Oban ferry take bicycles?")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (
            "What is machine learning in healthcare?",
            ["machine learning", "healthcare", "machine learning healthcare"],
        ),
        ("Is the Bank of England raising rates?", ["Bank of England", "rates", "raising"]),
        ("kilns, Kilns and more kilns", ["Kilns"]),
        ("C++ vs C#", ["C++", "C#"]),
        ("¿Cuál es la política de devoluciones?", ["política", "devoluciones"]),
        ("?!", []),
    ],
)
def test_search_terms_are_phrases_without_repeats(text, terms):
    assert extract_search_terms(text) == terms
