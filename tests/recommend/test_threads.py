"""A service calls one model from several threads, and may fit the next one meanwhile."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import torch
from pandas.testing import assert_frame_equal
from threadpoolctl import ThreadpoolController

import siftrec
from siftrec.scoring.scorers import Scorer

BLAS = ThreadpoolController().select(user_api="blas")
PATIENCE = 30  # Seconds, so that a deadlock fails the test.


def in_new_thread(function, **arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, **arguments).result(PATIENCE)


def thread_counts():
    return torch.get_num_threads(), {pool["num_threads"] for pool in BLAS.info()}


@pytest.fixture
def three_threads():
    """BLAS is set from threads that end, as threadpoolctl obeys only the first one alive."""
    usual, limit = torch.get_num_threads(), in_new_thread(BLAS.limit, limits=3)
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(usual)
    in_new_thread(limit.restore_original_limits)


class Held(Scorer):
    """A call of `recommend` that stays within its ranker until it is finished."""

    def __init__(self, pool, model):
        self.entered, self.released, self.scorer = Event(), Event(), model._saved.ranker.scorer
        copy = siftrec.Recommender(model._saved.with_scorer(self))
        self.call = pool.submit(copy.recommend, ["u1", "u2"])
        assert self.entered.wait(PATIENCE)

    def scores(self, query):
        self.counts = thread_counts()
        self.entered.set()
        assert self.released.wait(PATIENCE)
        return self.scorer.scores(query)

    def finish(self):
        self.released.set()
        return self.call.result(PATIENCE)


def test_overlapping_calls_have_one_thread_each_and_leave_the_process_as_it_was(
    fitted, three_threads
):
    model = fitted("gmf")
    with ThreadPoolExecutor(2) as pool:
        calls = [Held(pool, model), Held(pool, model)]
        torch.rand(1)
        drawn = torch.get_rng_state()
        for call in calls:
            assert_frame_equal(call.finish(), model.recommend(["u1", "u2"]))
            assert call.counts[1] == {1}
    assert thread_counts() == in_new_thread(thread_counts) == (3, {3})
    assert torch.equal(torch.get_rng_state(), drawn)


@pytest.mark.parametrize("name", ["lightgcn", "neumf", "ease", "auto"])
def test_a_model_that_has_served_can_be_pickled(name, fitted):
    lists = fitted(name).recommend()
    assert_frame_equal(pickle.loads(pickle.dumps(fitted(name))).recommend(), lists)


@pytest.mark.parametrize("name", ["lightgcn", "neumf"])
def test_a_forked_process_can_serve(tmp_path, name):
    """The tables are large enough for PyTorch to share its work among threads."""
    log = siftrec.simulate(users=3000, items=2000, interactions=20_000)
    siftrec.fit(log, model=name, epochs=1).save(tmp_path / "model")
    script = """
import multiprocessing, sys, torch, siftrec
torch.set_num_threads(2)
model = siftrec.load_model(sys.argv[1])
torch.ones(10**6).exp()
serve = lambda: model.recommend(model.users.ids[:100])
serve()
child = multiprocessing.get_context("fork").Process(target=serve, daemon=True)
child.start()
child.join(30)
sys.exit(child.exitcode != 0)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


def test_a_child_that_is_forked_while_another_thread_serves_can_fit():
    script = """
import os, signal, threading, siftrec
from siftrec.common.threads import blas_threads
log, is_held = siftrec.simulate(users=50, items=40, interactions=600), threading.Event()
siftrec.fit(log, model="ease")
def hold():
    with blas_threads(1):
        is_held.set()
        threading.Event().wait()
threading.Thread(target=hold, daemon=True).start()
is_held.wait()
if not os.fork():
    signal.alarm(30)
    siftrec.fit(log, model="ease")
    os._exit(0)
os._exit(bool(os.wait()[1]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_serving_goes_on_during_a_fit(fitted, split):
    served, model = [], fitted("ease")

    class Serves(siftrec.Rule):
        def score(self, evidence):
            served.append(in_new_thread(model.recommend, users="u1"))
            return evidence.epoch

    siftrec.fit(split, model="gmf", epochs=1, rule=Serves)
    assert_frame_equal(served[0], model.recommend("u1"))


def test_fits_side_by_side_give_what_one_gives_alone(fitted, split, three_threads):
    alone = fitted("cdae").recommend()
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(lambda _: siftrec.fit(split, model="cdae", epochs=2), range(3)):
            assert_frame_equal(model.recommend(), alone, check_exact=True)
    assert thread_counts() == (3, {3})
