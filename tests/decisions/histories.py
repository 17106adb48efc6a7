def chat(*messages):
    """Alternating user and assistant messages, as a history."""
    return [{"user": u, "assistant": a} for u, a in zip(messages[::2], messages[1::2], strict=True)]


ABOUT_AI = chat("What is AI?", "AI is the simulation of human intelligence by machines.")
ABOUT_TENT = chat("Describe the Fernline 200 tent", "It is a green two-person tent for three seasons.")


def stage(reply, name):
    [found] = [item for item in reply["debug"]["stages"] if item["stage"] == name]
    return found


def warning_codes(reply):
    return [warning["code"] for warning in reply["warnings"]]
