"""How the samples' tests are sat: the second item is skipped, and the rest go by turns."""

#: Each sample's design, and the two responses that a platform sends by turns.
CODES = {
    "t_cut": (1, 0),
    "skips": (1, 0),
    "promis": (2, 4),
    "forgotten_key": (1, 0),
    "true_false": (1, 0),
    "twin_options": (1, 0),
    "bare_passage": (1, 0),
    "response_key": ("B", "A"),
    "flexmirt": (1, 0),
    "testdesign": (1, 0),
}
ON_THE_PAGE = ("t_cut", "skips", "forgotten_key", "true_false", "twin_options", "bare_passage")


def turn(choices, done):
    return None if done == 1 else choices[done // 2 % 2]


def sit(name, session, until=99):
    while session.item and len(session.answers) < until:
        session = session.answer(session.item, turn(CODES[name], len(session.answers)))
    return session


def sit_by_platform(service, name, link, until=99):
    reply = service.read(link)
    while reply["item"] and len(reply["answers"]) < until:
        reply = service.answer(reply, turn(CODES[name], len(reply["answers"])))


def sit_on_page(taker, until=99):
    paper = taker.start()
    while paper["question"] and (number := paper["question"]["number"]) <= until:
        paper = taker.submit(number, turn((1, 2), number - 1)).json()
