import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from mfhodg.pipeline import _jobs
from mfhodg.runtime._cache import Cache
from tests.commands import SMALL, benchmark, errors, run, start, tables

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def words(manifest, folder, cores=2):
    places = "--root", manifest, "--out", folder / "out", "--cache", folder / "cache"
    return "benchmark", "custom", "--desc", "mf+hodg", *places, "--jobs", cores, *SMALL


@pytest.fixture(scope="module")
def undisturbed(manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    run(*words(manifest, folder, cores=1))
    return folder


def wait_for_entries(process, folder, count):
    while len(list(folder.glob("cache/entries-1/*/[!.]*"))) < count:
        assert process.poll() is None, "the run ended too soon"
        time.sleep(0.002)


@posix
def test_killed_at_several_points_it_resumes_to_the_same_tables(manifest, undisturbed, tmp_path):
    quiet = {"start_new_session": True, "stderr": subprocess.PIPE, "text": True}
    # A shell's background jobs inherit an ignored SIGINT.
    quiet["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    for count, how in [(10, "SIGKILL"), (80, "SIGINT"), (225, "SIGKILL"), (270, "SIGKILL")]:
        process = start(*words(manifest, tmp_path), **quiet)
        wait_for_entries(process, tmp_path, count)
        os.killpg(process.pid, getattr(signal, how))
        process.communicate()
        assert process.returncode != 0 and not (tmp_path / "out/map.csv").exists()
    run(*words(manifest, tmp_path, cores=1))
    assert tables(tmp_path / "out") == tables(undisturbed / "out")


@posix
def test_a_dead_worker_is_one_error_and_the_run_resumes(manifest, undisturbed, tmp_path):
    psutil = pytest.importorskip("psutil")
    process = start(*words(manifest, tmp_path), stderr=subprocess.PIPE, text=True)
    wait_for_entries(process, tmp_path, 50)
    children = psutil.Process(process.pid).children()
    next(child for child in children if "LokyProcess" in " ".join(child.cmdline())).kill()
    message = process.communicate()[1]
    assert "Error: worker: it was killed" in message and "Traceback" not in message
    run(*words(manifest, tmp_path, cores=1))
    assert tables(tmp_path / "out") == tables(undisturbed / "out")


@posix
def test_a_full_disk_leaves_earlier_results_intact(manifest, undisturbed, tmp_path):
    import resource

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    shutil.copytree(undisturbed / "out", tmp_path / "out")
    options = {"preexec_fn": small_files, "stderr": subprocess.PIPE, "text": True}
    message = start(*words(manifest, tmp_path, cores=1), **options).communicate()[1]
    assert "cannot be written" in message and "Traceback" not in message
    assert tables(tmp_path / "out") == tables(undisturbed / "out")
    shutil.rmtree(tmp_path / "out")
    run(*words(manifest, tmp_path, cores=1))
    assert tables(tmp_path / "out") == tables(undisturbed / "out")


def test_two_runs_share_a_cache(manifest, undisturbed, tmp_path):
    runs = [start(*words(manifest, tmp_path, 1), "--out", tmp_path / name) for name in "ab"]
    assert [process.wait() for process in runs] == [0, 0]
    assert tables(tmp_path / "a") == tables(tmp_path / "b") == tables(undisturbed / "out")


def test_another_c_reads_no_recording(manifest, undisturbed, tmp_path, monkeypatch):
    monkeypatch.setattr(_jobs, "describe", None)
    run(*words(manifest, undisturbed, 1), "--out", tmp_path, "--set", "svm.c=0.01")
    assert tables(tmp_path)["scores.csv"] != tables(undisturbed / "out")["scores.csv"]


def test_damaged_entries_and_a_tiny_cache_change_nothing(manifest, undisturbed, tmp_path):
    shutil.copytree(undisturbed / "cache", tmp_path / "cache")
    for path in tmp_path.glob("cache/entries-1/*/*"):
        path.write_bytes(path.read_bytes()[:-40])
    run(*words(manifest, tmp_path, 1), "--cache-gb", 0.002)
    assert tables(tmp_path / "out") == tables(undisturbed / "out")
    assert 0 < Cache(tmp_path / "cache").size() <= 2e6
    (tmp_path / "cache/mine.txt").touch()
    assert "0.00 GB" in run("cache", "--cache", tmp_path / "cache", "--clear")
    left = {path.name for path in tmp_path.glob("cache/**/*") if path.is_file()}
    assert left == {"mine.txt", "limit-gb"}


def test_a_changed_file_or_parameter_is_never_stale(manifest, tmp_path):
    root = shutil.copytree(manifest.parent, tmp_path / "data")

    def scores(cache, *more):
        options = "--root", root / "clips.csv", "--desc", "hodg", "--cache", tmp_path / cache
        benchmark("custom", tmp_path, *options, "--set", "protocol.folds=2", *more)
        return tables(tmp_path)["scores.csv"]

    first, file = scores("used"), root / "wipe/1.npy"
    old, data = file.stat(), file.read_bytes()
    file.write_bytes(data[:128] + data[:127:-1])  # the same size and date
    os.utime(file, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert first != scores("used") == scores("new")
    assert scores("used") != scores("used", "--set", "volume.motion_px=200")


@posix
def test_a_cluster_that_loses_a_worker_gives_the_local_tables(manifest, undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    file, quiet = tmp_path / "scheduler.json", {"module": "dask", "stderr": subprocess.DEVNULL}
    common = "--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"
    common += "--dashboard-address", "127.0.0.1:0"
    processes = [start("scheduler", "--port", 0, *common, **quiet)]
    try:
        processes += [
            start("worker", "--nthreads", 1, "--no-nanny", *common, **quiet) for _ in "ab"
        ]
        with distributed.Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, 60)
            address = client.scheduler.address
        processes.append(start(*words(manifest, tmp_path), "--scheduler", address))
        wait_for_entries(processes[-1], tmp_path, 60)
        processes[1].kill()
        assert processes[-1].wait(240) == 0
        assert tables(tmp_path / "out") == tables(undisturbed / "out")
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_cannot_work_is_a_clear_error(manifest, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from mfhodg import InputError
    from mfhodg.runtime import _cluster

    monkeypatch.setattr(_cluster, "WAIT_SECONDS", 1)
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as local:
        address = local.scheduler_address
        with (
            pytest.raises(InputError, match="cannot see it"),
            _cluster.connect(address, tmp_path / "x"),
        ):
            pass
    assert "no scheduler answers" in errors(*words(manifest, tmp_path), "--scheduler", address)[0]
