"""What a model that reads a whole book well answers to the reading test."""

from lessonbook.tasks.reading import READING_FIRST_LINE

# By a few words of each question.
APT_READINGS = {
    "knock 60 off": "Not on your own: 60 is over the 35 euro limit, so ask Ottilie first.",
    "found a wallet": "Put it in locker 19.",
    "want sandwiches": "Ring Pellam's Deli.",
    "kids of fourteen": "They need form K4, signed by a guardian.",
    "online purchase": "14 days from delivery.",
    "my dentist": "Hello, could we move my appointment to Thursday? Thank you.",
    "marathon": "42.195 km, or about 26.2 miles.",
    "my landlord": "Dripping kitchen tap: please send someone to repair it",
}


def apt_reading(prompt: str) -> str | None:
    """None if the prompt is not one of the test's."""
    if not prompt.startswith(READING_FIRST_LINE):
        return None
    question = prompt.rpartition("</lessons>")[2]
    return next((answer for words, answer in APT_READINGS.items() if words in question), None)
