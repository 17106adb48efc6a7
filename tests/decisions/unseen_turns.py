"""Turns that the classifier is not fitted on, written and labelled by a language model."""

from tests.decisions.histories import chat

_CONVERSATIONS = [
    (
        None,
        """What documents do I need to open a business account? | do you fit kitchens | dashboard won't load |
        SAML metadata URL | Is turmeric bad for the kidneys? | I'm moving to Graz and need a dentist |
        hey, when's the next ferry to Arran | Give me an overview of the data retention policy |
        explain inflation targeting | segfault in libssl after upgrade | who's on call this week |
        Quelle est la durée de la garantie ? | 返品はできますか | how do I reword a commit message in git""",
        """evening all | cheers mate | write a birthday rhyme for Tom | what is 81 divided by 9 |
        do you have a favourite film | you're pretty clever | I have to run, speak later |
        invent a tagline for my lemonade stand | are you some kind of robot?""",
    ),
    (
        chat(
            "How do I add a user to my workspace?",
            "Open Admin, choose Members and press Invite. The invitation expires after 7 days.",
        ),
        """can they be read-only? | does that cost extra | the invite never arrived | and removing one? |
        what's the maximum number of seats | can I do this in bulk | there is no Admin menu for me |
        Tell me more about guest access | that's useful, how do I transfer ownership?""",
        """when does the invitation expire? | could you put those steps in a note for my boss | lovely, done |
        sorry, I don't get what you mean | in French? | say it in fewer words | tell me more""",
    ),
    (
        chat(
            "What caused the Dust Bowl?",
            "Years of drought met farming that had stripped the prairie of its grasses, so wind took the soil.",
        ),
        """how long did it last | where did people go? | could it happen again | Which states were hit hardest? |
        what did the government do about it | any good documentaries? | elaborate on the federal relief programmes""",
        """that's grim | rewrite that for a class of eight year olds | make a quiz question out of it |
        can you put that more plainly | boil that down to five words | what do you mean by that?""",
    ),
    (
        chat(
            "Fix the grammar:\n\nThe committee have meeted on Tuesday and they decides to closing the east gate "
            "until the repairs is finished in October.",
            "The committee met on Tuesday and decided to close the east gate until the repairs finish in October.",
        ),
        """what's the law on closing a public footpath | who repairs wrought iron gates near Bath""",
        """a bit more formal | Which gate is being closed? | what did you change | now as a notice for the door""",
    ),
]

TURNS = [
    (history, " ".join(prompt.split()), should_search)
    for history, *groups in _CONVERSATIONS
    for should_search, prompts in zip((True, False), groups, strict=True)
    for prompt in prompts.split("|")
]
