"""Long chats on a real Ollama, and what its model read on each turn. A host test and a benchmark share them."""

import re
import uuid
from dataclasses import dataclass

ALWAYS = "Write every answer in British English."
INVOICES = "Our invoices are in EUR, not USD."
DEPLOYS = "We deploy to production on Thursdays only."
TAUGHT_ON = {
    ALWAYS: "Describe the colour of the sea",
    INVOICES: "Make an invoice for the Berlin customer",
    DEPLOYS: "On which day do we deploy to production?",
}
# Each prompt, and the lesson that it needs besides ALWAYS.
TEN_TURNS = [
    ("Please draft an invoice for our client in Hamburg", INVOICES),
    ("Add a line for shipping", INVOICES),
    ("Make it shorter", INVOICES),
    ("Give them a discount of ten percent", INVOICES),
    ("What is the total now?", INVOICES),
    ("When can we deploy the new checkout to production?", DEPLOYS),
    ("Write a note to the team about it", DEPLOYS),
    ("Make it friendlier", DEPLOYS),
    ("Add the day to the subject line", DEPLOYS),
    ("Now make an invoice for the customer in Munich", INVOICES),
]
_HOURS = "".join(f"Day {day}: {day % 7 + 1} hours of consulting at the Hamburg office.\n" for day in range(1, 400))
# The first and the last are each longer than a window of 4,096 tokens.
LONG_MESSAGES = [
    (f"Make an invoice for the customer from these hours:\n\n{_HOURS}", INVOICES),
    ("Add a line for shipping", INVOICES),
    (f"{_HOURS}\nMake another invoice for the customer from these hours.", INVOICES),
]
# The large windows come first, so that the defaults meet a model that Ollama has loaded with another num_ctx.
CHATS = {
    "16,384, tools on": (TEN_TURNS, {"num_ctx": 16_384}),
    "16,384, tools off": (TEN_TURNS, {"num_ctx": 16_384, "tools": False}),
    "Both at their defaults": (TEN_TURNS, {}),
    "4,096, tools off": (TEN_TURNS, {"tools": False}),
    "Defaults, long messages": (LONG_MESSAGES, {}),
}
_PARAGRAPH = (
    "I have gone through what you asked for and set it out below, keeping the order that you used. Each part stands on "
    "its own, so you can move or remove one without touching the others. Where I had to assume something, I chose the "
    "most common option and marked it, so that it is quick to find. Please check the names and the figures before you "
    "pass it on, and tell me if the tone should be different."
)
REPLY = "\n\n".join(f"{number}. {_PARAGRAPH}" for number in range(1, 7))  # 480 words, 545 tokens


@dataclass(frozen=True)
class Turn:
    needed: set
    read: set  # the lessons inside the model's window
    status: str
    rendered: str
    message_fits: bool

    @property
    def is_served(self):
        return self.needed <= self.read

    @property
    def claimed(self):
        """How many lessons the status line counts."""
        return sum(map(int, re.findall(r"(\d+) (?:of \d+ |other |earlier )?lesson", self.status)))

    @property
    def counts_too_many(self):
        return self.claimed > len(self.read)

    @property
    def counts_too_few(self):
        return self.claimed < len(self.needed & self.read)


def model_with(host, base, *, tools=True, **params):
    """`base` itself at the host's defaults, and otherwise a workspace model on it."""
    if tools and not params:
        return base
    name = f"ollama-{uuid.uuid4().hex[:8]}"
    return host.add_model(name, base=base, params=params, capabilities={"builtin_tools": tools})


def hold_chats(user, proxy, model):
    """Teach the lessons with the thumbs-down, and then hold each of CHATS. Returns their Turns by name."""
    for lesson, question in TAUGHT_ON.items():
        toast = user.teach(user.ask(question, model), lesson).toasts[0]
        assert toast.startswith("Lesson saved") and ("in every chat" in toast) == (lesson == ALWAYS), toast
    chats = {}
    for name, (prompts, settings) in CHATS.items():
        chats[name] = _chat(user, proxy, model_with(user.host, model, **settings), prompts)
        assert bool(proxy.last.body.get("tools")) == settings.get("tools", True)
    return chats


def _chat(user, proxy, model, prompts):
    turns, reply = [], None
    for prompt, lesson in prompts:
        proxy.script(REPLY)
        reply = user.ask(prompt, model, after=reply)
        assert reply.text == REPLY, reply.error
        call, status = proxy.last, "".join(reply.statuses[-1:])
        read = {text for text in TAUGHT_ON if proxy.reads(call, text)}
        turns.append(Turn({ALWAYS, lesson}, read, status, call.rendered, proxy.reads(call, prompt)))
    return turns
