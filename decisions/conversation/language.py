"""Tells English, which the classifier and the tagger were fitted on, from other languages."""

import re
import unicodedata

from atlas.inference.embedding import get_embedder
from decisions.conversation import lexicon
from decisions.conversation.words import bare, words_of

# Frequent words of languages in the Latin script, leaving out those that are common in English too.
FOREIGN_WORDS = lexicon.word_set("""
    der das und ist sind ich nicht ein eine einen wie wer wo wann warum welche welcher mit für von zu dem den
    im auf mir mich kann kannst gibt es sie du wir bitte wird viel mehr noch auch hat habe bei zum zur mach
    le les des une est et je tu vous nous pas que qui quoi quel quelle quels pourquoi combien où dans avec sur
    ce cette moi il elle sont au aux peux mon ça
    el los las una del por para qué cómo cuál cuándo dónde quién cuánto está esto eso hay puedes más muy y se
    su mi como cual donde tiene dime sobre la de en un
    não uma você qual quem quando onde são isso meu minha em os da dos pode mais é
    che di della sono cosa quale quanto dove perché gli puoi questo è
    het een ik niet wat hoe waar zijn voor van jij wanneer hoeveel
    och är jag det vad hur att på inte og er hvad hva hvordan ikke
    jak czy się nie jest jaki jaka gdzie ile co na
    bir bu ne nasıl nedir için ve mı nerede kaç
    apa yang ini itu saya bagaimana berapa untuk dan tidak
    là của không gì tôi có mikä miten ja mitä kuinka
""")
_SHARED_WITH_ENGLISH = lexicon.word_set("a i in was will an am me no do so to also on is of we her as die")
_ENGLISH = (lexicon.NO_CONTENT | lexicon.PLEASANTRIES | lexicon.IMPERATIVES) - _SHARED_WITH_ENGLISH
_FOREIGN_AND = re.compile(r"\W*(?:und|et) ", re.IGNORECASE)
_ACRONYM = re.compile(r"\b[A-Z]{2,4}\b")
# The model's vocabulary is English, so it cuts other languages into many more pieces.
_FOREIGN_PIECES_PER_WORD = 2.2
STOP_WORDS = FOREIGN_WORDS | _SHARED_WITH_ENGLISH | lexicon.NO_CONTENT


def is_foreign(text: str) -> bool:
    """Whether the evidence for another language outweighs that for English."""
    if text.isascii() and FOREIGN_WORDS.isdisjoint(words_of(text)):
        return False
    english, foreign = 0.0, 0.0
    for word in words_of(text if text.isupper() else _ACRONYM.sub("", text)):
        if bare(word) in _ENGLISH:
            english += 1
        elif word in _SHARED_WITH_ENGLISH:
            english += 0.25
        elif word in FOREIGN_WORDS or (not word.isascii() and not _is_latin(word)):
            foreign += 1
        elif not word.isascii():
            foreign += 0.75
    # A fragment such as "Und in die Schweiz?" has little else to go by.
    foreign += bool(_FOREIGN_AND.match(text))
    # An English request may quote foreign text at length: "translate 'je ne sais pas'".
    return foreign > 2 * english and not _opens_in_english(text)


def is_unfamiliar(text: str) -> bool:
    """Like `is_foreign`, and with the sentence model's help it also notices languages that are not listed."""
    words = [word for word in words_of(text) if word.isalpha()]
    if is_foreign(text) or len(words) < 3 or not _ENGLISH.isdisjoint(words):
        return is_foreign(text)
    return get_embedder().count_tokens([" ".join(words)])[0] / len(words) >= _FOREIGN_PIECES_PER_WORD


def _opens_in_english(text: str) -> bool:
    opening = words_of(text[:40])[:1]
    return bool(opening) and bare(opening[0]) in lexicon.IMPERATIVES | lexicon.QUESTION_WORDS


def _is_latin(word: str) -> bool:
    return any(unicodedata.name(letter, "").startswith("LATIN") for letter in word)
