"""From a typed correction to a rule that is offered to its user."""
