"""Agents' lessons beside errlore's. No model takes part: the agent's tasks and calls are lines of a suite.

python -m benchmarks.agents [arrival] [time]
"""

import argparse

from benchmarks.agents.arrival import print_arrival
from benchmarks.agents.hook_time import print_hook_time

PARTS = ("arrival", "time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--others", type=int, nargs="+", default=[50, 500], help="lessons beside the pitfalls'")
    parser.add_argument("--rounds", type=int, default=15, help="times that each hook is timed")
    parser.add_argument("--misses", action="store_true", help="list them")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    parts = options.parts or PARTS
    if "arrival" in parts:
        for others in options.others:
            print_arrival(options.seeds, others, options.misses)
    if "time" in parts:
        print_hook_time(options.rounds)


if __name__ == "__main__":
    main()
