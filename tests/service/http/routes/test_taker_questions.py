"""Typed and composed answers, media, drafts and pilots, through the taker's routes."""

import csv
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

import ogive
from tests.service.support import QUIZ, accepted, on_both_databases, pairs_of, refusal, three_items


def send(taker, number, answer, route="answers"):
    body = {"number": number, "answer": answer}
    return taker.service.post(f"/v1/taker/{route}", json=body, headers=taker.headers)


def fetch(taker, html):
    [address] = re.findall(r'src="(.*?)"', html)
    return taker.service.get(f"/v1/taker/{address}", headers=taker.headers)


def typed(keys=("2.5", "Paris"), **tables):
    columns = {"id": ["n", "t"], "b": 0, "text": "?", "kind": ["number", "text"], "key": keys}
    return ogive.Design(ogive.read_bank(columns), select={"opening": ["n", "t"]}, **tables)


def rows_of(service, table):
    return list(csv.DictReader(service.export(table).removeprefix("\ufeff").splitlines()))


def test_what_was_typed_is_kept_as_text_and_marked_again(serve):
    service = serve(typed())
    taker = service.taker()
    taker.start()
    assert "not a number" in refusal(send(taker, 1, "about 3"), 422)
    assert accepted(send(taker, 1, "3,5")) == accepted(send(taker, 1, "3,5"))
    refusal(send(taker, 1, "3.6"), 409)
    refusal(taker.submit(2, 1), 422)
    accepted(send(taker, 2, "=1+1"))
    exported = [(row["response"], row["entered"]) for row in rows_of(service, "responses")]
    assert exported == [("0", "3,5"), ("0", "'=1+1")]
    service = serve(typed(keys=("7/2", "Paris|=1+1")))
    accepted(service.post("/v1/rescore", json={}))
    assert [row["response"] for row in rows_of(service, "responses")] == ["1", "1"]


@pytest.mark.parametrize("route", ["answers", "draft"])
def test_half_a_character_is_refused_and_the_question_stays_open(serve, route):
    taker = serve(typed(delivery={"item_seconds": 60})).taker()
    taker.start()
    accepted(send(taker, 1, "2.5"))
    body = json.dumps({"number": 2, "answer": "Paris \ud83d"})
    headers = taker.headers | {"Content-Type": "application/json"}
    reply = taker.service.post(f"/v1/taker/{route}", content=body, headers=headers)
    assert "answer" in refusal(reply, 422)
    assert accepted(send(taker, 2, "Paris"))["state"] == "finished"


def test_a_shuffled_option_is_sent_as_shown_and_stored_as_in_the_bank(serve):
    service = serve(three_items(options=("a", "b", "c", "d"), delivery={"shuffle": True}))
    places = set()
    for examinee in "abcdefghijkl":
        taker = service.taker(examinee)
        options = taker.start()["question"]["options"]
        assert taker.look()["question"]["options"] == options
        places.add(options.index("a"))
        accepted(taker.submit(1, options.index("a") + 1))
        [entry] = service.read(taker.link, "/log")["log"]
        assert (entry["option"], entry["response"]) == (1, 1)
    assert len(places) > 1


@on_both_databases
def test_a_long_recording_arrives_whole_and_is_held_once(serve, tmp_path):
    (tmp_path / "talk.mp3").write_bytes(recording := np.random.default_rng(1).bytes(700_001))
    row = "q,0,markdown,![A talk](talk.mp3),yes,no,1"
    (tmp_path / "bank.csv").write_text(f"id,b,format,text,option1,option2,key\n{row}\n")
    bank = ogive.read_bank(tmp_path / "bank.csv")
    service = serve(ogive.Design(bank))
    taker = service.taker()
    reply = fetch(taker, taker.start()["question"]["text"])
    assert (reply.content, reply.headers["content-length"]) == (recording, "700001")
    catalog, digest = service.manager.catalog, bank.media["talk.mp3"].digest
    assert catalog.media(digest) is catalog.media(digest)


def test_media_are_stored_with_the_version_and_given_only_with_their_question(serve, tmp_path):
    folder = shutil.copytree(QUIZ.parent, tmp_path / "quiz")

    def design():
        bank = ogive.read_bank(folder / "bank.csv").select(["Q08", "Q09"])
        return ogive.Design(bank, trial={"count": 1})

    service = serve(design())
    takers = [service.taker(name) for name in "abc"]
    views = [taker.start() for taker in takers]
    assert not re.search(r"Q0|svg|3/8", json.dumps(views))
    texts = [view["question"]["text"] for view in views]
    other = next(text for text in texts if text != texts[0])
    refusal(fetch(takers[0], other), 404)
    refusal(fetch(service.taker("waiting"), other), 404)
    before = fetch(takers[0], texts[0])
    assert before.content in [file.read_bytes() for file in (folder / "media").glob("*.svg")]
    assert "sandbox" in before.headers["content-security-policy"]
    for file in (folder / "media").glob("*.svg"):
        file.write_text("<svg/>")
    takers[0].service = changed = serve(design())
    assert fetch(takers[0], texts[0]).content == before.content
    newcomer = changed.taker("d")
    assert fetch(newcomer, newcomer.start()["question"]["text"]).text == "<svg/>"


@pytest.mark.parametrize(
    "limit", [{"delivery": {"item_seconds": 60}}, {"stop": {"max_items": 2, "seconds": 60}}]
)
def test_the_last_draft_counts_when_time_runs_out(serve, limit):
    service = serve(typed(**limit))
    drafts = {"right": ["3", "2.5"], "unreadable": ["2.5", "2.5x"], "withdrawn": ["2.5", None]}
    takers = {name: service.taker(name) for name in drafts}
    for name, taker in takers.items():
        taker.start()
        assert [send(taker, 1, draft, "draft").status_code for draft in drafts[name]] == [204, 204]
    service.now += 61
    send(takers["withdrawn"], 1, "2.5", "draft")
    accepted(send(takers["right"], 1, "2.5"))
    takers["unreadable"].look()
    marks = {
        name: dict(pairs_of(service.read(each.link))).get("n") for name, each in takers.items()
    }
    assert marks == {"right": 1, "unreadable": None, "withdrawn": None}


def test_a_pilots_export_calibrates_and_the_result_is_served(serve, tmp_path):
    pilot, rng = ogive.read_design(QUIZ), np.random.default_rng(0)
    service = serve(pilot)
    for person in range(24):
        taker = service.taker(str(person))
        view = taker.start()
        while question := view["question"]:
            count = len(question["options"])
            answers = {
                "order": (rng.permutation(count) + 1).tolist(),
                "match": rng.integers(1, 4, count).tolist(),
                "number": rng.choice(["10", "3/8", "1.41", "1.4", "2.15", "7"]),
                "text": rng.choice(["hexagon", "hypotenuse"]),
            }
            answer = answers.get(question["kind"]) or [int(rng.integers(1, count + 1))]
            view = accepted(send(taker, question["number"], answer))
    assert Counter(row["item"] for row in rows_of(service, "responses")) == dict.fromkeys(
        pilot.bank.ids, 16
    )
    (tmp_path / "responses.csv").write_text(service.export("responses"), "utf-8")
    fit = ogive.calibrate(
        tmp_path / "responses.csv", items=QUIZ.with_name("bank.csv"), max_cycles=5
    )
    ogive.write_calibration(fit, tmp_path / "adaptive")
    adaptive = ogive.read_design(tmp_path / "adaptive" / "design.toml")
    assert adaptive.bank.scored.all()
    assert adaptive.bank.categories[adaptive.bank.position("Q10")] == 3
    assert {file.digest for file in adaptive.bank.media.values()} == {
        file.digest for file in pilot.bank.media.values()
    }
    assert serve(adaptive).taker("new").start()["question"]["number"] == 1
