"""Does an agent get a tool's lesson before it repeats the error, what do the hooks draft, and how long do they take?"""
