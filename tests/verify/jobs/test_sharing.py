"""A lemma is proved once: for all workers of a run, and for all runs with one store."""

from functools import partial
from pathlib import Path

import pytest

from tests.commands import records, wavecheck
from tests.logs import shader
from verify.jobs import store
from verify.jobs.sharing import Exchange, Parcel, Reply, deliver
from verify.kernel import lemmas, prover
from verify.search import lemmas as solutions


def forget():
    """As in a new process."""
    lemmas.known_lemmas().clear()
    for cache in (lemmas.prove, solutions.solve, prover._solve):
        cache.cache_clear()


@pytest.fixture
def queries(tmp_path, monkeypatch):
    """Checks a shader as a new process would, and says how many questions went to the prover."""
    asked, prove = [], prover.Prover.prove
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(prover.Prover, "prove", lambda *args, **more: asked.append(args) or prove(*args, **more))

    def run(shift, options="--store db"):
        forget()
        asked.clear()
        Path("log").write_text(shader(shift))
        (record,) = records(wavecheck(f"check --target navi21 --json -j1 log {options}").stdout)
        assert (record["verdict"], bool(record.get("stored"))) == ("proved", False)
        return len(asked)

    return run


def test_another_shader_needs_no_prover_for_a_stored_lemma(queries):
    assert queries(1) > 0
    assert queries(2) == 0
    assert queries(3, "") > 0


def test_a_lemma_of_other_semantics_is_not_used(queries, monkeypatch):
    first = queries(1)
    monkeypatch.setattr(store, "semantics_version", lambda: "another")
    assert queries(2) == first > 0


def test_a_known_lemma_does_not_prove_a_wrong_shader(queries):
    queries(1)
    Path("wrong").write_text(shader(2, wrong=True))
    result = wavecheck("check --target navi21 --json -j1 wrong --store db --method prove --no-cross-check")
    assert [record["verdict"] for record in records(result.stdout)] == ["refuted"]


def test_entries_are_sent_until_every_worker_has_them():
    exchange = Exchange(None, None)
    parcels = iter(exchange.parcels(iter(range(9))))
    exchange.keep(next(parcels), Reply(0, [("lemma", "z3")], ("one", 0)))
    exchange.keep(next(parcels), Reply(0, [("lemma", "z3")], ("two", 1)))
    assert next(parcels).entries == [("lemma", "z3")]
    exchange.keep(next(parcels), Reply(0, [], ("one", 1)))
    assert next(parcels).entries == []


def test_a_worker_that_missed_entries_says_so():
    table = {}
    reply = deliver(
        lambda item: table.setdefault(item, "new"), lambda: table, Parcel("own", "a run", 5, [("late", "")])
    )
    assert (reply.entries, reply.received[1], set(table)) == ([("own", "new")], 0, {"late", "own"})


def learn(name):
    """Returns the lemmas that this worker had."""
    known = set(lemmas.known_lemmas())
    lemmas.known_lemmas()[name] = "z3"
    return known


def test_the_workers_of_a_cluster_get_each_others_lemmas(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    here, exchange, found = "127.0.0.1", Exchange(None, None), []
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=here,
            dashboard_address=f"{here}:0",
            worker_dashboard_address=f"{here}:0",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        one, two = client.nthreads()
        for parcel, worker in zip(exchange.parcels(iter("abc")), (one, two, one), strict=True):
            reply = client.submit(partial(deliver, learn, lemmas.known_lemmas), parcel, workers=[worker]).result()
            exchange.keep(parcel, reply)
            found.append(reply.result)
        assert found == [set(), {"a"}, {"a", "b"}]

        # The same through the command: what a worker proves is stored, and each that gets a shader is sent it.
        check = f"check --target navi21 --json --scheduler {cluster.scheduler_address} --store db"
        Path("first").write_text(shader(1))
        Path("more").write_text("".join(map(shader, range(2, 8))))
        assert wavecheck(f"{check} first").exit_code == 0
        proved = set().union(*client.run(lambda: set(lemmas.known_lemmas())).values()) - set("abc")
        client.run(forget)
        client.run(lambda: setattr(prover.Prover, "prove", None))
        assert proved and [x["verdict"] for x in records(wavecheck(f"{check} more").stdout)] == ["proved"] * 6
