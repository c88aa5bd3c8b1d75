"""How far the clock is believed. A machine's can be wrong by an hour or by years, and then be put right."""

# A stored time that is further ahead than this came from another clock. A reply's record may wait half as long.
CLOCK_SLACK_SECONDS = 120
