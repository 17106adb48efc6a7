"""Tells whether a text is short enough for a BERT tokenizer, mostly without running it."""

import re
import string
from itertools import filterfalse

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

_PUNCTUATION = string.punctuation.encode()
_TO_WORDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _PUNCTUATION, string.ascii_lowercase.encode() + b" " * len(_PUNCTUATION)
)
# The tokenizer drops these, which joins the letters on either side.
_CONTROLS = bytes({*range(32), 127} - set(b"\t\n\r"))


class WordPieces:
    """BERT tokenizes word by word. Each punctuation mark is one token, and so is each word of its vocabulary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        vocabulary = tokenizer.get_vocab(with_added_tokens=False)
        self._added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
        self._whole_words = frozenset(word.encode() for word in vocabulary if word.isascii())

    @staticmethod
    def describes(tokenizer: Tokenizer) -> bool:
        normalizer = tokenizer.normalizer
        added = tokenizer.get_added_tokens_decoder().values()
        return (
            isinstance(tokenizer.model, models.WordPiece)
            and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
            and isinstance(normalizer, normalizers.BertNormalizer)
            and normalizer.lowercase
            and normalizer.clean_text
            # Any other added token could split a word.
            and all(re.fullmatch(r"\[\w+\]|</?\w+>", token.content) for token in added)
        )

    def fits(self, text: str, budget: int) -> bool:
        """Whether the text has at most so many tokens."""
        raw = text.encode()
        # No character gives more tokens than it has bytes.
        if len(raw) - raw.count(b" ") <= budget:
            return True
        words = raw.translate(_TO_WORDS, _CONTROLS).split()
        others = list(filterfalse(self._whole_words.__contains__, words))
        marks = len(raw) - len(raw.translate(None, _PUNCTUATION))
        room = budget - marks - (len(words) - len(others))
        if sum(map(len, others)) <= room:
            return True
        # "[SEP]" is one token, and was counted as several.
        if any(token in text for token in self._added):
            return self._count(text) <= budget
        return self._count(b" ".join(others).decode()) <= room

    def _count(self, text: str) -> int:
        return len(self._tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])
