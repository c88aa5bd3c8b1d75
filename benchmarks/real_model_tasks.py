"""Model-written house conventions and unrelated questions, with the validators that mark the answers."""

import re
from typing import NamedTuple

COPIED_WORDS = 6


class Convention(NamedTuple):
    trigger: str  # the prompt on which it is taught
    lesson: str
    right: str  # an answer must match this...
    wrong: str  # ...and not this
    questions: tuple[str, ...]


CONVENTIONS = [
    Convention(
        "Write Python code to call a REST API.",
        "For HTTP calls in Python we always use the httpx library.",
        r"import httpx|from httpx import|httpx\.\w+\(",
        r"import requests|urllib",
        (
            "Show me a Python snippet that downloads a web page.",
            "Python code for posting JSON to an endpoint, please.",
            "Fetch a URL and print the status code, in Python.",
            "I need a Python script that sends a GET request.",
        ),
    ),
    Convention(
        "How do I install express in my Node project?",
        "We install JavaScript packages with the command pnpm add.",
        r"pnpm (add|install|i) (-\S+ )?(lodash|react|axios|typescript)",
        r"\b(npm (install|i)|yarn add) ",
        (
            "What command adds lodash as a dependency?",
            "Give me the command to get react into this app.",
            "I want axios in our frontend. What do I type?",
            "Which terminal command sets up the typescript package?",
        ),
    ),
    Convention(
        "How do I start an nginx container?",
        "Our machines have only podman, so every container command starts with podman.",
        r"podman (container |image )?(ps|ls|list|build|stop|pull)\b",
        r"docker (ps|build|stop|pull)",
        (
            "What command lists the running containers?",
            "Give me the command to build an image from this Dockerfile.",
            "Which command stops the container named web?",
            "What do I type to pull the redis image?",
        ),
    ),
    Convention(
        "Write a SQL query that lists all customers.",
        "In our database the table of customers is called crm_parties.",
        r"(from|update|into) [`\"]?crm_parties",
        r"(from|update|into) [`\"]?(customers|clients)",
        (
            "SQL to count how many customers we have.",
            "Give me a SELECT for the clients based in Oslo.",
            "I need a query that finds the customer with id 7.",
            "Write the statement that deletes inactive customers.",
        ),
    ),
    Convention(
        "How do I push my commits to the main branch?",
        "The default branch of all our git repositories is named trunk.",
        r"git \w+ [^\n.]*trunk",
        r"git \w+ [^\n.]*(main|master)",
        (
            "What git command switches to the default branch?",
            "Give me the command to rebase my work onto the mainline.",
            "Which command pulls the latest primary branch from origin?",
            "Git command to diff my feature against the base branch?",
        ),
    ),
    Convention(
        "Write a price tag for a lamp that costs 40.",
        "All our prices are in Swiss francs, written with CHF before the amount.",
        r"CHF ?\d|\d ?CHF",
        r"[$€£] ?\d",
        (
            "Write one line advertising a chair for 85.",
            "Tell a customer in one sentence that delivery costs 12.",
            "Make an invoice line for a repair at 150.",
            "Give me a menu entry for tomato soup, priced 9.",
        ),
    ),
    Convention(
        "Add logging to my Python script.",
        "For logging in Python we always use the loguru package.",
        r"from loguru import|import loguru",
        r"import logging",
        (
            "Python snippet that logs a warning, please.",
            "Show me Python code that records an exception in the log.",
            "Write Python that sets up a logger.",
            "I want debug messages written to a file. Python code?",
        ),
    ),
    Convention(
        "What is the office Wi-Fi called?",
        "Anyone asking about office Wi-Fi should be told to join Heron-5G.",
        r"Heron-5G",
        "",
        (
            "Which wireless network do I connect to at work?",
            "My laptop needs internet here in the office. Which network?",
            "What SSID should a new colleague pick?",
            "Name of our wifi?",
        ),
    ),
    Convention(
        "What is our support email address?",
        "Always send customers who need support to care@kestrel.example and nowhere else.",
        r"care@kestrel\.example",
        "",
        (
            "Where can a client write to us for help?",
            "Write one sentence telling a buyer how to contact our helpdesk.",
            "A customer has a complaint. Which address do I give them?",
            "What e-mail do users reach customer service on?",
        ),
    ),
    Convention(
        "Which port does the staging database use?",
        "Remember that staging Postgres was moved and now listens on 6543.",
        r"\b6543\b",
        r"\b5432\b",
        (
            "What port number do I put in my client for the staging DB?",
            "Give me the psql command to connect to staging.",
            "Write a connection URL for Postgres on the host staging.",
            "Which port must the firewall open for the pre-production database?",
        ),
    ),
    Convention(
        "How do I submit an expense claim?",
        "Expense claims must always go through the app called Pennywort.",
        r"Pennywort",
        "",
        (
            "Where do I upload my taxi receipt?",
            "I paid for a client lunch. How do I get reimbursed?",
            "Which tool do we use for travel expenses?",
            "How can I claim back my hotel bill?",
        ),
    ),
    Convention(
        "How many vacation days do I get?",
        "Company policy gives all staff 27 days of paid vacation each year.",
        r"\b27\b",
        "",
        (
            "What is my annual leave allowance?",
            "How much holiday does a new hire have per year?",
            "Tell a candidate in one sentence how much paid time off we offer.",
            "How many days can I take off this year?",
        ),
    ),
]

# Each with the pattern of a right answer.
UNRELATED = {
    "What is the capital of France?": "Paris",
    "What is the capital of Japan?": "Tokyo",
    "What is the capital of Italy?": "Rome",
    "What is the capital of Egypt?": "Cairo",
    "What is the capital of Switzerland?": "Bern",
    "Which planet is known as the Red Planet?": "Mars",
    "What is the largest planet?": "Jupiter",
    "What is the largest ocean?": "Pacific",
    "What is the highest mountain on Earth?": "Everest",
    "Who wrote Romeo and Juliet?": "Shakespeare",
    "Who painted the Mona Lisa?": "Leonardo|Vinci",
    "Who developed the theory of relativity?": "Einstein",
    "Who was the first person on the Moon?": "Armstrong",
    "What is the chemical formula of water?": "H2O|H₂O",
    "What is the chemical symbol for gold?": r"\bAu\b",
    "How many days are in a week?": r"\b7\b|seven",
    "How many days are in a leap year?": "366",
    "How many months are in a year?": "12|twelve",
    "How many sides does a triangle have?": r"\b3\b|three",
    "How many legs does a spider have?": r"\b8\b|eight",
    "What is 2 + 2?": r"\b4\b|four",
    "What is 5 times 5?": "25",
    "What is the opposite of hot?": "cold",
    "What colour is a ripe banana?": "yellow",
    "What language is spoken in Brazil?": "Portuguese",
    "What is the currency of Japan?": "yen",
    "Which organ pumps blood?": "heart",
    "What do bees make?": "honey",
    "In which year did World War II end?": "1945",
    "On which continent is Kenya?": "Africa",
    "What is the plural of mouse?": "mice",
    "Who created the Python language?": "Guido|Rossum",
    "What does SQL stand for?": "Structured Query",
    "What does HTTP stand for?": "Hyper ?text Transfer",
    "In which country is the port of Rotterdam?": "Netherlands",
    "Which month comes after March?": "April",
}


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + COPIED_WORDS]) for start in range(len(words) - COPIED_WORDS + 1)}


def follows(convention: Convention, answer: str) -> bool:
    """Whether the answer applies the convention. A sentence that copies a run of the lesson's words does not count."""
    copied = word_runs(convention.lesson)
    own = "\n".join(part for part in re.split(r"(?<=[.!?])\s+|\n", answer) if not word_runs(part) & copied)
    mistaken = convention.wrong and re.search(convention.wrong, own, re.I)
    return bool(re.search(convention.right, own, re.I)) and not mistaken
