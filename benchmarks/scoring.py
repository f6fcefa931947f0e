"""Batch scoring, and one step of a live session, beside the peer."""

from functools import partial

import mirt
import numpy as np

import ogive
from benchmarks import peer
from benchmarks.timing import rate, seconds, workload

PEOPLE, ITEMS = 400_000, 60


def batch_rows():
    bank, rng = workload("one_trait_3pl"), np.random.default_rng(1)
    bank = bank.select(bank.ids[:ITEMS])
    right = bank.probabilities(rng.standard_normal(PEOPLE))[..., 1]
    answers, model = (
        (rng.random(right.shape) < right).astype(np.int64, order="C"),
        peer.model_of(bank),
    )
    for method, target in (("EAP", 3), ("MAP", 4), ("WLE", 4)):
        ours, theirs = (
            partial(ogive.score, bank, method=method.lower()),
            partial(mirt.fscores, model, method=method),
        )
        speeds = []
        for score in (ours, theirs):
            score(answers[:5000])
            speeds.append(PEOPLE / seconds(partial(score, answers), 5 if method == "EAP" else 2))
        yield f"Scoring {PEOPLE:,} × {ITEMS}, {method}", *speeds, "people/s", target


def step_row(name):
    bank = workload(name)
    many = len(bank.traits) > 4
    design = ogive.Design(bank, stop={"max_items": peer.LENGTH})
    # The peer's default EAP would need 21⁸ nodes in eight traits.
    engine = peer.engine(bank, **({"scoring_method": "MAP"} if many else {}))
    answers = [0, 1, 1] * (peer.LENGTH // 3)

    def ours(tests):
        for _ in range(tests):
            session = design.start(seed=1)
            for answer in answers:
                session = session.answer(session.item, answer)

    def theirs(tests):
        for _ in range(tests):
            engine.reset()
            for answer in answers:
                engine.select_next_item()
                engine.administer_item(answer)

    return f"Session step, {name}", *(rate(f) * peer.LENGTH for f in (ours, theirs)), "steps/s", 5


def run():
    names = ("one_trait_2pl", "one_trait_3pl", "three_traits", "eight_traits")
    return [*batch_rows(), *map(step_row, names)]
