"""A scripted model, and the replies that it is given."""

import json

from sceneproof.models.messages import Reply


class Script:
    """Stands in for the provider. Its last reply is repeated."""

    def __init__(self):
        self.replies, self.asked = [], []

    def will(self, *replies):
        self.replies = list(replies)

    def __call__(self, question, most_tokens):
        self.asked.append(question)
        reply = self.replies.pop(0) if self.replies[1:] else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


def judged(answer, *views, reasons="The handle is straight."):
    return {"answer": answer, "reasons": reasons, "further_views": list(views)}


def sorted_as(answer, source="contract", quote="Plan the kitchen's layout", **more):
    return {
        "answer": answer,
        "reasons": "The layout does not depend on it.",
        "could_go_wrong": "A door might not open.",
        "quotes": [{"source": source, "text": quote}],
        "missing": [],
        **more,
    }
