"""Each lesson is compared with its neighbours, whichever way it came."""

import json
from pathlib import Path

import pytest

from lessonbook.app.conflicts.settling import check_book, open_book, settle_pair
from lessonbook.app.lessons.curate import delete_lesson, restore_lesson
from lessonbook.app.sharing.review import share_lesson
from lessonbook.app.sources.importing import import_data
from lessonbook.errors import NotAllowedError
from lessonbook.matching.rendering import CORRECTIONS_HEADING
from tests.lifecycle.test_providers import ThreeProviders, chats
from tests.support.comparing import finding, is_comparing
from tests.support.interfaces import ADMIN, ANN, BOB, ScriptedModels, run_jobs

OLD, NEW, ASK = (
    "Door plates are ordered by us and cost 18 euros.",
    "Schilder kosten 22 Euro.",
    "What do door plates cost?",
)
PLATES = finding(contradicts=[("18 euros", "22 Euro")])


def compare(office, answer=PLATES):
    run_jobs(office.context, models := ScriptedModels(compare=answer))
    return [prompt for prompt in models.prompts if is_comparing(prompt)]


def handbook(office, text=OLD):
    import_data(office.context, f"# Fees\n- {text}\n- Parking is free.".encode(), "book.md", ADMIN, shared=True)
    return next(one for one in office.book.lessons() if one.text == text)


def pairs(office, actor):
    return [(pair.finding, pair.winner.text, pair.loser.text) for pair in open_book(office.context, actor).pairs]


@pytest.mark.parametrize("door", ["library", "command", "mcp", "page", "form"])
def test_a_lesson_is_compared_whichever_door_it_came_through(office, door):
    office.teach(OLD, "")
    compare(office)

    office.through(door).add(NEW)
    compare(office)

    assert pairs(office, ANN) == [("contradicts", NEW, OLD)]
    assert NEW in office.gets(ANN, ASK) and "contradict each other" in office.notices(ANN)
    assert pairs(office, ADMIN) == pairs(office, BOB) == []


def test_a_correction_outranks_a_file_that_came_later(either_office):
    office = either_office
    office.shared(NEW, trigger="")
    handbook(office)
    assert not open_book(office.context, ADMIN).compared

    compare(office)

    assert pairs(office, ADMIN) == [("contradicts", NEW, OLD)] and pairs(office, BOB) == []
    text = office.book.inject_for(ASK, "alpha", user=BOB.id).text
    assert text.index(OLD) < text.index(CORRECTIONS_HEADING) < text.index(NEW)


def test_a_new_shared_lesson_has_the_private_ones_near_it_compared_in_their_authors_names(office):
    chats(office, ANN, "llama")
    chats(office, BOB, "gpt")
    office.teach("Door plates cost 22 Euro.", ASK)
    run_jobs(office.context, ThreeProviders(compare=PLATES))
    handbook(office)

    run_jobs(office.context, models := ThreeProviders(compare=PLATES))

    assert pairs(office, ANN) == [("contradicts", "Door plates cost 22 Euro.", OLD)]
    assert {(call.owner, call.model) for call in models.asked if "22 Euro" in call.question.prompt} == {
        ("ann", "llama")
    }


def test_two_waiting_proposals_are_compared(office):
    first, second = office.propose(office.teach(OLD, "")), office.propose(office.teach(NEW, "", by=BOB), by=BOB)
    assert not office.view(first, ADMIN).compared

    compare(office)

    assert f"It contradicts another proposal: {NEW}" in office.view(first, ADMIN).warnings
    assert office.view(second, ADMIN).compared and not office.view(second, BOB).rivals


def test_a_proposal_is_not_sent_where_its_authors_words_may_not_go(office):
    chats(office, ANN, "llama")
    chats(office, BOB, "gpt")
    proposal = office.propose(office.teach(OLD, ""))
    office.propose(office.teach(NEW, "", by=BOB), by=BOB)

    run_jobs(office.context, models := ThreeProviders(compare=PLATES))

    assert {call.model for call in models.asked if OLD in call.question.prompt} == {"llama"}
    assert not office.view(proposal, ADMIN).compared


@pytest.mark.parametrize("take_back", ["private", "delete"])
def test_taking_a_replacement_back_restores_what_it_replaced(office, take_back):
    old, older = handbook(office), office.shared("Plates are 18 euros.", trigger="")
    new = office.shared(NEW, trigger="")
    for other in (old, older):
        settle_pair(office.context, ADMIN, new.id, other.id, "replace")
    assert not {OLD, older.text} & {*office.gets(BOB, ASK)}

    if take_back == "delete":
        delete_lesson(office.context, ANN, new.id)
    else:
        share_lesson(office.context, ANN, new.id, "private")

    assert {*office.gets(BOB, ASK)} == {OLD, older.text}


def test_merging_and_keeping_both_settle_a_pair_until_a_lesson_is_reworded(office):
    old, new = handbook(office), office.shared(NEW, trigger="")
    compare(office)
    with pytest.raises(NotAllowedError):
        settle_pair(office.context, ANN, new.id, old.id, "replace")

    settle_pair(office.context, ADMIN, new.id, old.id, "both")
    check_book(office.context, ADMIN)
    assert compare(office) and pairs(office, ADMIN) == []

    office.edit(new, by=ADMIN, text="Jedes Schild kostet 22 Euro.")
    compare(office)
    assert len(pairs(office, ADMIN)) == 1
    merged = settle_pair(office.context, ADMIN, new.id, old.id, "merge", "Door plates are ordered by us and cost 22.")
    assert (pairs(office, ADMIN), office.gets(BOB, ASK)) == ([], [merged.text])


def test_a_users_decision_changes_only_their_own_chats(office):
    old, new = handbook(office), office.teach(NEW, ASK)
    compare(office)

    settle_pair(office.context, ANN, new.id, old.id, "replace")

    assert (office.gets(ANN, ASK), office.gets(BOB, ASK), pairs(office, ANN)) == ([NEW], [OLD], [])


def test_restatements_take_one_place(office):
    sample = json.loads((Path(__file__).parents[1] / "samples/sources/restated.json").read_text())
    for lesson in (sample["needed"], *sample["restated"]):
        office.teach(**lesson)
    assert sample["needed"]["text"] not in office.gets(ANN, sample["prompt"])

    models = ScriptedModels(lambda question: "", finding(same=[[one["text"] for one in sample["restated"]]]))
    run_jobs(office.context, models)

    given = office.gets(ANN, sample["prompt"])
    assert len(given) == 2 and sample["needed"]["text"] in given


def test_lessons_that_no_chat_gets_together_are_not_paired(office):
    office.teach(OLD, "", project="acme")
    office.teach(NEW, "", project="bolt")
    office.teach("Plates are 18 euros.", "", by=BOB)

    prompts = compare(office)

    assert pairs(office, ANN) == [] and not any("Plates are" in one and OLD in one for one in prompts)


def test_without_a_fit_model_nothing_is_guessed_and_the_book_says_so(office):
    office.teach("Plates cost 5 euros.", "")
    office.teach("Plates cost 7 euros.", "")

    run_jobs(office.context, models := ScriptedModels())

    book = open_book(office.context, ANN)
    assert (book.pairs, book.compared, book.lessons) == ([], 0, 2) and "has passed" in book.obstacle
    assert not any(map(is_comparing, models.prompts))


def test_a_book_is_checked_in_the_calls_that_it_states_and_a_useless_answer_counts_as_no_check(office):
    rules = "\n".join(f"- Room {number} has {number + 2} chairs." for number in range(40))
    import_data(office.context, rules.encode(), "rooms.md", ANN)
    compare(office, lambda prompt: "I cannot say.")
    book = open_book(office.context, ANN)
    assert (book.compared, book.waiting) == (0, 0)

    check_book(office.context, ANN)

    assert len(compare(office)) == book.calls == 5 and open_book(office.context, ANN).compared == 40


def test_an_imported_lesson_that_a_person_reworded_outranks_a_later_file(office):
    office.edit(handbook(office, "Schilder kosten 20 Euro."), by=ADMIN, text=NEW)
    import_data(office.context, OLD.encode(), "older.txt", ADMIN, shared=True)

    compare(office)

    assert pairs(office, ADMIN) == [("contradicts", NEW, OLD)]


def test_only_what_replaced_a_lesson_last_brings_it_back(office):
    old, first = handbook(office), office.shared(NEW, trigger="")
    settle_pair(office.context, ADMIN, first.id, old.id, "replace")
    restore_lesson(office.context, ADMIN, old.id)
    settle_pair(office.context, ADMIN, office.shared("Plates cost 25.", trigger="").id, old.id, "replace")

    delete_lesson(office.context, ANN, first.id)

    assert office.now(old).status == "paused"


def test_a_private_lesson_is_not_compared_with_another_groups(office):
    office.approve(office.propose(office.teach(OLD, ""), "group:sales"))
    office.teach(NEW, "", by=BOB)

    assert not any(OLD in prompt and NEW in prompt for prompt in compare(office))


def test_checking_the_book_queues_nobodys_private_lessons(office):
    handbook(office)
    office.teach("Door plates cost 22 Euro.", ASK)
    compare(office)

    check_book(office.context, ADMIN)

    assert len(compare(office)) == open_book(office.context, ADMIN).calls == 1
