from hypothesis import strategies as st

from atlas.text import clean_text

# Random characters alone would hardly ever form the markup, scripts and spellings that have code of their own.
PIECES = [
    *(" ", " ", "\n", "\n\n", "\r\n", "\t", "\f", "\xa0", "\u3000", "\x85", "\x1c", "\u200b", "\xad"),
    *(". ", "? ", "。", ",", ":", "-", "_", "/", "::", "@", "'", "’", '"', "(", ")", "++", "#", "%", "\\"),
    *("# ", "## ", "===", "---", "```", "~~~", "the", "Pump", "pumps", "IT", "getUserName", "v1.2.3", "1,000"),
    *("é", "e\u0301", "ß", "İ", "ﬁ", "ﷺ", "¨", "½", "Й"),
    *("東京", "ｶﾞ", "한글", "ภาษา", "हिन्दी", "٣", "😀", "\0", "\ud800"),
]  # fmt: skip

raw_texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join)
# What is left once a route has read it.
texts = raw_texts.map(clean_text)


def json_values(scalars, names, size=6):
    def containers(inner):
        return st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3)

    return st.recursive(scalars, containers, max_leaves=size)
