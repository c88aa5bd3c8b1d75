"""Plants helpful, neutral and harmful lessons, rates them at random, and sees which are paused.

    python benchmarks/simulation.py [pausing] [elsewhere] [lift] [routing]

Runs with one lesson apply the pausing rule to tallies in memory. The first `--checked` of each scenario also go through
the real store, which must pause at the same rating. The same seed gives the same tables.
"""

import argparse
import random
import statistics
import zlib
from dataclasses import dataclass

import numpy as np
from simulation_world import TallyWorld, Thumb, World, errlore_best_model, errlore_shuts_off

from lessonbook.determinism import DeterministicRun
from lessonbook.scoring.lift import held_out, lift_between
from lessonbook.scoring.trust import best_trust
from lessonbook.settings import Settings
from lessonbook.store.database import Store
from lessonbook.store.evidence import model_records
from lessonbook.store.ratings import trial_chats

RATINGS = 100
# Ratings of replies without the lesson: so many before it is taught, and then one for every two with it.
EARLIER_RATINGS = 30
TEAM = ("a", "b", "c", "d", "e")


@dataclass(frozen=True)
class Scenario:
    name: str
    rate: float  # of replies with the lesson
    base: float = 0.7
    raters: tuple[str, ...] = ("a",)  # one rater has a private lesson, several a shared one
    always: bool = False  # then no reply goes without it
    earlier: int = EARLIER_RATINGS
    beside_bad: float = 0.0  # the share of its replies that also have a harmful lesson, until that one is paused
    ups_rated: float = 1.0  # the share of good replies that people bother to rate
    downs_rated: float = 1.0  # and of bad ones
    spread: float = 0.0  # every other rater is so much harder to please, and the rest so much easier
    hostile: float = 0.0  # the share of ratings that come from one more person, who rates everything down


SCENARIOS = [
    Scenario("Helpful, 85% against 70%", 0.85),
    Scenario("Neutral, 70%", 0.7),
    Scenario("Harmful, 25% against 70%", 0.25),
    Scenario("Helpful, shared by five", 0.85, raters=TEAM),
    Scenario("Neutral, shared by five", 0.7, raters=TEAM),
    Scenario("Harmful, shared by five", 0.25, raters=TEAM),
    Scenario("Helpful, 65% against 50%", 0.65, 0.5),
    Scenario("Neutral, 50%", 0.5, 0.5),
    Scenario("Harmful, 15% against 50%", 0.15, 0.5),
    Scenario("Helpful, 80% of its replies beside a harmful one", 0.85, beside_bad=0.8),
    Scenario("Harmful `always` lesson, lone user, no other ratings", 0.25, always=True, earlier=0),
    Scenario("Neutral `always` lesson, lone user, no other ratings", 0.7, always=True, earlier=0),
    Scenario("Helpful, only bad replies are rated", 0.85, ups_rated=0),
    Scenario("Helpful, only bad replies are rated, no earlier ratings", 0.85, ups_rated=0, earlier=0),
    Scenario("Helpful, shared, half the ratings from one who rates all down", 0.85, raters=TEAM, hostile=0.5),
]
_CRITICS = {"raters": ("a", "b"), "ups_rated": 0}
# The priors were set on the scenarios above, and nothing on these.
OTHER_WORLDS = [
    Scenario("Neutral, 90%", 0.9, 0.9),
    Scenario("Harmful, 50% against 90%", 0.5, 0.9),
    Scenario("Neutral, 35%", 0.35, 0.35),
    Scenario("Harmful, 5% against 35%", 0.05, 0.35),
    Scenario(
        "Neutral, shared by twenty who differ by 40 points", 0.7, raters=tuple("abcdefghijklmnopqrst"), spread=0.2
    ),
    Scenario(
        "Harmful, shared by twenty who differ by 40 points", 0.25, raters=tuple("abcdefghijklmnopqrst"), spread=0.2
    ),
    Scenario("Neutral, a tenth of good replies and half of bad ones are rated", 0.7, ups_rated=0.1, downs_rated=0.5),
    Scenario("Harmful, a tenth of good replies and half of bad ones are rated", 0.25, ups_rated=0.1, downs_rated=0.5),
    Scenario("Helpful, shared by two who rate every bad reply and no good one", 0.85, **_CRITICS),
    Scenario("Neutral, shared by the same two", 0.7, **_CRITICS),
    Scenario("Neutral, shared by the same two, on a model at 50%", 0.5, 0.5, **_CRITICS),
    Scenario("Harmful, shared by the same two", 0.25, **_CRITICS),
    Scenario(
        "Harmful, shared by two who rate a third of bad replies and no good one", 0.25, downs_rated=0.33, **_CRITICS
    ),
]


def draw_rating(scenario: Scenario, rate: float) -> Thumb:
    if random.random() < scenario.hostile:
        return Thumb("hostile", False)
    unrated = 0
    while True:
        number = random.randrange(len(scenario.raters))
        good = random.random() < rate + scenario.spread * (-1) ** number
        if random.random() < (scenario.ups_rated if good else scenario.downs_rated):
            return Thumb(scenario.raters[number], good, unrated)
        unrated += 1


def pausing_run(store: Store, scenario: Scenario, in_store: bool) -> tuple[int | None, int | None]:
    """After how many of its ratings the lesson is paused by us, and shut off by errlore."""
    # Drawn beforehand, so that both see the same luck whenever either stops.
    draws = [
        (random.random() < scenario.beside_bad, draw_rating(scenario, 0.25), draw_rating(scenario, scenario.rate))
        for _ in range(RATINGS)
    ]
    others = [draw_rating(scenario, scenario.base) for _ in range(scenario.earlier + RATINGS // 2)]
    names = random.sample(["lesson", "bad"], 2) if scenario.beside_bad else ["lesson"]
    bad_ratings, theirs = [], []
    for beside, spoiled, clean in draws:
        if beside := beside and not errlore_shuts_off(bad_ratings):
            bad_ratings.append(spoiled.up)
        theirs.append((spoiled if beside else clean).up)

    def play(world: World | TallyWorld) -> int | None:
        for name in names:
            world.plant(name, scenario.raters[0] if len(scenario.raters) == 1 else None, scenario.always)
        for rating in others[: scenario.earlier]:
            world.rate(rating)
        paused: set[str] = set()
        for number, (beside, spoiled, clean) in enumerate(draws, 1):
            if beside and "bad" not in paused:
                paused |= world.rate(spoiled, ["lesson", "bad"])
            else:
                paused |= world.rate(clean, ["lesson"])
            if "lesson" in paused:
                return number
            if number % 2 == 0 and not scenario.always:
                world.rate(others[-number // 2])
        return None

    ours = None if scenario.beside_bad else play(TallyWorld(store))
    if in_store or scenario.beside_bad:
        with World(store) as world:
            stored = play(world)
        if stored != ours and not scenario.beside_bad:
            raise SystemExit(f"{scenario.name}: the store pauses after {stored} ratings, the tallies after {ours}.")
        ours = stored
    return ours, errlore_shuts_off(theirs)


def paused_cells(stops: list[int | None]) -> str:
    median = statistics.median(stop or float("inf") for stop in stops)
    return f"{sum(map(bool, stops)) / len(stops):.1%} | {f'{median:g}' if median <= RATINGS else '-'}"


def pausing(store: Store, options: argparse.Namespace, scenarios: list[Scenario] = SCENARIOS) -> None:
    print("| Lesson | Runs | Paused | Median ratings | errlore: shut off | Median ratings |")
    print("|---|---|---|---|---|---|")
    for scenario in scenarios:
        runs = options.store_runs if scenario.beside_bad else options.runs
        with DeterministicRun(options.seed ^ zlib.crc32(scenario.name.encode())):
            stops = [pausing_run(store, scenario, run < options.checked) for run in range(runs)]
        ours, theirs = zip(*stops, strict=True)
        print(f"| {scenario.name} | {runs:,} | {paused_cells(ours)} | {paused_cells(theirs)} |", flush=True)


def elsewhere(store: Store, options: argparse.Namespace) -> None:
    pausing(store, options, OTHER_WORLDS)


def lift(store: Store, _options: argparse.Namespace) -> None:
    """2,000 trials go to the estimator. The first also goes through the store, which must give the same lift."""
    print("| Trial (2,000 runs each) | The 95% interval covers the planted effect | Mean estimate |\n|---|---|---|")
    for name, chats, most, effect in (
        ("+15 points, 400 chats with one rating", 400, 1, 0.15),
        ("+15 points, 200 chats with 1 to 6 ratings that go together", 200, 6, 0.15),
        ("No effect, 400 chats with one rating", 400, 1, 0.0),
    ):
        lifts = []
        for run in range(2_000):
            names = [f"{name} {run} {chat}" for chat in range(chats)]
            out = np.array([held_out(chat, 0.2) for chat in names])
            rates = np.where(out, 0.7, 0.7 + effect)
            sizes = np.random.randint(1, most + 1, chats)
            ups = np.random.binomial(sizes, np.random.beta(2 * rates, 2 * (1 - rates)))
            tallies = np.column_stack([ups, sizes])
            lifts.append(lift_between(tallies[~out].tolist(), tallies[out].tolist()))
            if run == 0:
                with World(store, Settings(holdout=0.2, pause_certainty=1)) as world:
                    world.plant("lesson", None)
                    for chat, withheld, (good, size) in zip(names, out.tolist(), tallies.tolist(), strict=True):
                        for turn in range(size):
                            world.rate(Thumb("a", turn < good), ["lesson"], chat=chat, withheld=withheld)
                    stored = lift_between(**trial_chats(world.connection))
                if not np.allclose(list(vars(stored).values()), list(vars(lifts[0]).values())):
                    raise SystemExit(f"The store gives {stored!r}, and the estimator {lifts[0]!r}.")
        measured = [found for found in lifts if found.effect is not None]
        covered = statistics.mean(found.low <= effect <= found.high for found in measured)
        print(f"| {name} | {covered:.1%} | {100 * statistics.mean(found.effect for found in measured):+.1f} |")


def routing(store: Store, options: argparse.Namespace) -> None:
    runs = options.store_runs
    ours = theirs = 0
    for _ in range(runs):
        good, poor = random.sample(["first", "second"], 2)
        ratings = [(model, random.random() < rate) for model, rate in ((good, 0.8), (poor, 0.6)) for _ in range(50)]
        random.shuffle(ratings)
        with World(store) as world:
            for model, up in ratings:
                world.rate(Thumb("a", up), model=model)
            ours += best_trust(model_records(world.connection, world.settings, world.now), "code").model == good
        theirs += errlore_best_model(ratings) == good
    print(f"| 50 ratings each at 60% and 80% ({runs} runs) | Lessonbook | errlore |\n|---|---|---|")
    print(f"| `best_model` is right | {ours / runs:.1%} | {theirs / runs:.1%} |")


def main() -> None:
    parts = {part.__name__: part for part in (pausing, elsewhere, lift, routing)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--runs", type=int, default=1_000, help="of each scenario with one lesson")
    parser.add_argument("--checked", type=int, default=10, help="how many of those also go through the store")
    parser.add_argument("--store-runs", type=int, default=200, help="of what runs only through the store")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part named {unknown.pop()}")
    for name in options.parts or parts:
        with DeterministicRun(options.seed, freeze_time=1_800_000_000):
            parts[name](Store(":memory:"), options)
        print(flush=True)


if __name__ == "__main__":
    main()
