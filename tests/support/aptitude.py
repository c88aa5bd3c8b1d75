"""What a capable model answers to the aptitude cases. The answers are model-written, before the checks were."""

import json

from lessonbook.tasks.expansion import expansion_prompt
from lessonbook.tasks.expansion_cases import EXPANSION_APTITUDE
from tests.support.capture import apt_noticing
from tests.support.checking import apt_checking
from tests.support.comparing import apt_comparing
from tests.support.reading import apt_reading

APT_EXPANSIONS = {
    "parcels": {
        "when": "sending parcels or goods to Norway",
        "examples": [
            "What do I need to ship a box of brochures to Bergen?",
            "Prepare the paperwork for a package going to Trondheim.",
            "A Norwegian client ordered two spare parts. How do we get them there?",
            "Can I just post this gift to my colleague in Stavanger?",
            "Make a checklist for dispatching orders to Norway",
            "Which documents go with a delivery to Tromsø?",
            "Book a courier for a replacement laptop to our Oslo office",
            "We're returning a faulty sensor to a supplier in Drammen, what are the steps?",
        ],
        "near_misses": [
            "How do I send these samples to our customer in Munich?",
            "Write an email to our customer in Oslo",
            "Do I need a visa to travel to Norway?",
            "Track the parcel that is coming from Norway",
        ],
        "instruction": True,
    },
    "recipes": {
        "when": "asking for a recipe or ingredient quantities",
        "examples": [
            "Give me a recipe for chocolate chip cookies",
            "How much flour do I need for two pizza bases?",
            "What goes into a classic risotto for four?",
            "I'd like to bake a lemon cake this weekend, any suggestions?",
            "Scale this pancake batter up for ten people",
            "easy vegan chili recipe",
            "Walk me through making hummus from scratch.",
            "What's the right ratio of butter to sugar for shortbread?",
        ],
        "near_misses": [
            "How long does banana bread keep in the fridge?",
            "Where did sourdough originate?",
            "How do I make a paper airplane?",
            "Which loaf tin should I buy?",
        ],
        "instruction": True,
    },
    "German": {
        "when": "Absagen an Bewerberinnen und Bewerber schreiben",
        "examples": [
            "Formuliere eine freundliche Absage für Herrn Yilmaz nach dem Vorstellungsgespräch",
            "Wie teile ich einer Kandidatin mit, dass wir uns für jemand anderen entschieden haben?",
            "Ich brauche eine Vorlage, um Initiativbewerbungen abzulehnen.",
            "Bitte sag dem Praktikumsbewerber per E-Mail ab",
            "Entwirf ein Schreiben an alle, die es nicht in die zweite Runde geschafft haben",
            "Write a rejection email to a job applicant",
            "How do I tell a candidate that they didn't get the role?",
            "Draft a polite note turning down an internship application",
        ],
        "near_misses": [
            "Schreib eine Zusage an die Bewerberin Frau Keller",
            "Sag den Termin mit dem Lieferanten ab",
            "Lade Herrn Braun zum Vorstellungsgespräch ein",
            "Wie reagiere ich auf eine Absage, die ich bekommen habe?",
        ],
        "instruction": True,
    },
    "complaint": {
        "when": "asking for a plan for a team outing",
        "examples": [
            "Suggest an activity for our department's summer day out",
            "What could twelve colleagues do together on a Friday afternoon?",
            "Organise a team-building event on a small budget",
            "Ideas for an office trip in winter?",
            "Draft an agenda for our company offsite",
            "Where can I take my staff to celebrate the launch?",
            "Put together a fun day for a remote team that is meeting in person",
            "Help me arrange an after-work social",
        ],
        "near_misses": [
            "Plan a family holiday in May",
            "Plan the team's next sprint",
            "Write the minutes of our team meeting",
            "How do I claim expenses for an outing?",
        ],
        "instruction": False,
    },
}


def expansion_case_of(prompt):
    """The name of the aptitude case that asks this, if any does."""
    cases = EXPANSION_APTITUDE.cases
    return next((case.name for case in cases if prompt == expansion_prompt(case.lesson, [case.trigger])), None)


def apt_answer(prompt):
    """A capable model's answer if the prompt is an aptitude case, or else None."""
    name = expansion_case_of(prompt)
    if name:
        return json.dumps(APT_EXPANSIONS[name], ensure_ascii=False)
    return apt_reading(prompt) or apt_noticing(prompt) or apt_checking(prompt) or apt_comparing(prompt)
