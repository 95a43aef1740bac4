"""Nothing that digitkern starts outlives it, and a cluster's jobs get what they need."""

import gc
import os
import select
import signal
import subprocess
import sys
import threading
import time

import pytest
from helpers import DIGITKERN, data_dir, demo_rows, recipe

from digitkern.base.errors import UserError
from digitkern.base.parallel import in_background, in_threads, pool

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]


def stop_when_ready(command, fifo, stop):
    """Signals the command once a descendant writes to the FIFO, and waits until none holds it."""
    os.mkfifo(fifo)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    with open(fifo, "rb", buffering=0) as held:
        held.read(1)
        process.send_signal(stop)
        message = process.communicate(timeout=30)[1]
        while select.select([held], [], [], 30)[0]:
            if not held.read(100):
                return process.returncode, message.strip()
    pytest.fail("a process is still running")


@pytest.mark.parametrize("stop", SIGNALS)
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_signal_ends_pipe_commands(stop, jobs, model, tmp_path):
    source = f"(trap '' INT TERM; exec 3>{tmp_path}/fifo; echo >&3; sleep 100) | cat |"
    data = data_dir(tmp_path / "d", [(f"u{i}", source, 1, "s") for i in range(8)])
    command = [DIGITKERN, "recognize", "--sequence", "--allow-pipes", f"--nj={jobs}", model, data]
    assert (
        stop_when_ready(command, tmp_path / "fifo", stop)
        == {
            signal.SIGINT: (130, "Error: interrupted"),
            signal.SIGTERM: (143, "Error: terminated"),
            signal.SIGKILL: (-9, ""),
        }[stop]
    )


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
@pytest.mark.parametrize("stop", SIGNALS)
def test_a_signal_ends_busy_workers(stop, tmp_path):
    script = (
        "import os, signal, sys, time\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from digitkern.base.parallel import in_processes\n"
        "def work(_): os.write(os.open(sys.argv[1], os.O_WRONLY), b'.'); time.sleep(100)\n"
        "list(in_processes(work, [1, 2], 2))"
    )
    command = [sys.executable, "-c", script, tmp_path / "fifo"]
    assert stop_when_ready(command, tmp_path / "fifo", stop)[0] == -stop


def test_interrupted_threads_take_no_more_work(monkeypatch):
    done, threads, interrupted = [], [], threading.Event()

    def interrupt(thread):
        threads.append(thread)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threading.Thread, "join", interrupt)
        in_threads(lambda item: interrupted.wait() and done.append(item), range(5), 1)
    interrupted.set()
    threads[0].join()
    assert done in ([], [0])


# Stand-ins that note how they were called, and run the jobs with no variable but PATH.
LAUNCHERS = {
    "slurm.pl": """
        [[ $1 == --num-threads ]] && shift 2
        a=("${@//JOB/1}"); env -i PATH="$PATH" "${a[@]:2}" 2>"${a[1]}"
    """,
    "sbatch": """
        while [[ $# -gt 0 && $1 != */job.sh ]]; do shift; done
        env -i PATH="$PATH" SLURM_ARRAY_TASK_ID=1 "${@:-true}" >&2 && echo 1
    """,
}


@pytest.mark.parametrize(
    ("cmd", "name", "cores"),
    [("slurm.pl", "slurm.pl", "--num-threads 3"), ("slurm", "sbatch", "--cpus-per-task 3")],
)
def test_cluster_jobs_get_cores_and_may_run_pipes(cmd, name, cores, tmp_path, monkeypatch):
    (tmp_path / name).write_text(f'#!/bin/bash\necho "$*" >>{tmp_path}/calls\n{LAUNCHERS[name]}')
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    data = data_dir(tmp_path / "d", [(k, f"cat '{p}' |", w, s) for k, p, w, s in demo_rows()])
    settings = {"nj": "1", "cpus": "3", "passes": "0", "DIGITKERN_ALLOW_PIPES": "1"}
    done = recipe("cluster/run.sh", data, data, tmp_path / "w", cmd=cmd, **settings)
    assert "%WER 0.00" in done.stdout
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call for call in calls if cores in call] == [c for c in calls if "--nj 3" in c]
    assert any(cores in call and "train-svm" in call for call in calls)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_background_work_gives_its_result_or_error_and_ends_with_its_block():
    def fail():
        raise UserError("no good")

    with in_background(os.getpid, fork=False) as result:
        assert result() == os.getpid()
    with in_background(os.getpid, fork=True) as result:
        worker = result()
    assert worker != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    with pytest.raises(UserError, match="no good"), in_background(fail, fork=True) as result:
        result()
    with in_background(signal.pause, fork=True):
        pass  # leaving does not wait for it


def test_an_interrupt_during_a_fork_is_not_lost():
    script = (
        "import os, signal\n"
        "from digitkern.base.parallel import in_processes\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))\n"
        "list(in_processes(abs, [1, 2], 2))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == -signal.SIGINT


def test_a_worker_leaves_its_parents_garbage_alone():
    """FFmpeg's objects lie in cycles, and crash a forked process that frees them."""
    freed = []

    class Cycle:
        def __del__(self):
            freed.append(os.getpid())

    def collect():
        gc.collect()
        return freed

    gc.collect()
    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    with in_background(collect, fork=True) as result:
        assert set(result()) <= {os.getpid()}
    assert collect() == [os.getpid()]


def test_a_pool_keeps_its_workers_between_calls_and_names_a_dead_one():
    with pool(lambda item: (item, os.getpid()), 2) as results:
        first, second = list(results("abc")), list(results("de"))
        assert [item for item, _ in first + second] == list("abcde")
        workers = {worker for _, worker in first}
        assert workers == {worker for _, worker in second} and os.getpid() not in workers
        os.kill(min(workers), signal.SIGKILL)
        with pytest.raises(UserError, match="a worker was killed"):
            list(results([bytes(3_000_000), bytes(3_000_001)]))


def test_a_free_worker_takes_the_next_item_but_does_not_run_far_ahead(tmp_path):
    """The first item ends only when seven later ones have, so one worker must do all of those."""

    def work(item):
        deadline = time.monotonic() + 60
        while not (item or (tmp_path / "7").exists() or time.monotonic() > deadline):
            time.sleep(0.01)
        (tmp_path / str(item)).touch()
        return item, os.getpid()

    with pool(work, 2) as results:
        found = results(range(40))
        first = next(found)
        assert sorted(int(path.name) for path in tmp_path.iterdir()) == list(range(8))
        items, workers = zip(first, *found, strict=True)
    assert items == tuple(range(40)) and workers[0] not in workers[1:8]


def test_the_error_of_the_earliest_item_is_raised_after_the_results_before_it():
    def work(item):
        time.sleep(0.1 * (item == 2))
        if item > 1:
            raise UserError(f"item {item}")
        return item

    with pool(work, 2) as results:
        found = results(range(6))
        assert [next(found), next(found)] == [0, 1]
        with pytest.raises(UserError, match="item 2"):
            next(found)
