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


@pytest.mark.parametrize(
    ("history", "prompt", "carried"),
    [
        (CHIEF, "where did she study?", "Ingrid Solheim"),
        (OTTERS, "are there any in Scotland?", "otters"),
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
        (OTTERS, "What is a kiln and how does it work?"),
        (CURIE, "When was Albert Einstein born?"),
        (CURIE, "What's the latest news?"),
        (CURIE, "Highest bitcoin price today?"),
        (CURIE, "Any rail strikes tomorrow?"),
    ],
)
def test_a_change_of_topic_leaves_the_old_subject_out(decide, history, prompt):
    assert decide(prompt, history)["query"] == prompt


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
