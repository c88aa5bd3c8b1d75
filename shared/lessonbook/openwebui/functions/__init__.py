"""The three functions that an admin pastes. Each is a few hooks that call the engine, which the Action carries."""
