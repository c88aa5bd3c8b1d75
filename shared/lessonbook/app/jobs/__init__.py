"""Background calls to models: the queue, the daily cap and the aptitude tests."""
