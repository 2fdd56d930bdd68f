import contextlib
import sys
from functools import partial

import numpy as np
import pytest

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.datasets.demo._events import write_davis240, write_dvs128
from mfhodg.datasets.events import _aedat, _blocks
from mfhodg.datasets.events._recording import read_events, read_recording
from mfhodg.errors import InputError
from tests.events import writers

# By file name: the writer, and the time at which the format's counter wraps.
FORMATS = {
    "davis.aedat": (write_davis240, 2**32),
    "dvs128.aedat": (write_dvs128, 2**31),
    "plain.aedat4": (writers.write_aedat4, 2**50),
    "unclosed.aedat4": (partial(writers.write_aedat4, closed=False), 2**50),
    "lz4.aedat4": (partial(writers.write_aedat4, compression=1), 2**50),
    "zstd.aedat4": (partial(writers.write_aedat4, compression=3), 2**50),
    "a.dat": (writers.write_dat, 2**32),
    "evt2.raw": (writers.write_evt2, 2**34),
    "evt21.raw": (writers.write_evt21, 2**34),
    "evt3.raw": (writers.write_evt3, 2**24),
    "a.bin": (writers.write_nmnist, 2**23),
}


def random_events(seed, start_us=0, count=300):
    rng = np.random.default_rng(seed)
    events = np.empty(count, EVENT_DTYPE)
    events["x"], events["y"], events["p"] = rng.integers([128, 128, 2], size=(count, 3)).T
    gaps_us = rng.choice([0, 1, 63, 4097, 200_000], count)
    events["t"] = start_us + np.cumsum(gaps_us) - gaps_us[0]
    return events


@pytest.mark.parametrize("name", FORMATS)
def test_what_is_written_is_read_across_blocks_and_wraps(tmp_path, monkeypatch, name):
    write, wrap_us = FORMATS[name]
    for seed, block_events in enumerate([1, 2, 7, 64, 10_000]):
        monkeypatch.setattr(_blocks, "BLOCK_EVENTS", block_events)
        monkeypatch.setattr(_aedat, "BLOCK_EVENTS", block_events)
        events = random_events(seed, start_us=wrap_us - 10**6)
        write(tmp_path / name, events)
        np.testing.assert_array_equal(read_events(tmp_path / name), events)


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    FORMATS[name][0](path, random_events(0))
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match="truncated"):
        read_events(path)


@pytest.mark.parametrize("name", FORMATS)
def test_a_damaged_file_gives_sound_events_or_an_input_error(tmp_path, name):
    path = tmp_path / name
    FORMATS[name][0](path, random_events(0, count=120))
    whole = np.fromfile(path, np.uint8)
    rng = np.random.default_rng(0)
    for _ in range(100):
        spoilt = whole.copy()
        spoilt[rng.integers(rng.choice([70, len(whole)]), size=2)] = rng.integers(256, size=2)
        spoilt.tofile(path)
        with contextlib.suppress(InputError):
            found = read_recording(path)
            assert (found.events["x"] < found.width).all()
            assert (found.events["y"] < found.height).all()
            assert (found.events["t"][1:] >= found.events["t"][:-1]).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.aedat4", {}), ("a.dat", {}), ("a.raw", {}), ("a.raw", {"format": "evt3"})],
)
def test_files_of_another_writer(tmp_path, name, options):
    eventcv = pytest.importorskip("eventcv")
    events = random_events(0)
    stream = eventcv.from_numpy(np.array(events.tolist()), time_unit="us")
    eventcv.save(stream, str(tmp_path / name), **options)
    np.testing.assert_array_equal(read_events(tmp_path / name), events)


def test_jaer_counts_rows_from_the_bottom(tmp_path):
    events = np.array([(3, 4, 1000, 1)], EVENT_DTYPE)
    writers.write_aedat4(tmp_path / "a.aedat4", events, module="jAER")
    assert read_events(tmp_path / "a.aedat4").tolist() == [(3, 123, 1000, 1)]


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    writers.write_aedat4(tmp_path / "a.aedat4", random_events(0), compression=1)
    monkeypatch.setitem(sys.modules, "lz4.frame", None)
    with pytest.raises(InputError, match=r"mfhodg\[events\]"):
        read_events(tmp_path / "a.aedat4")


def test_half_of_a_real_aedat4_file_is_refused(shared, tmp_path):
    pytest.importorskip("lz4")
    (tmp_path / "a.aedat4").write_bytes((shared / "events/sample.aedat4").read_bytes()[:400_000])
    with pytest.raises(InputError, match="truncated"):
        read_events(tmp_path / "a.aedat4")


@pytest.mark.parametrize(
    ("header", "is_legacy"),
    [
        ("% format EVT21;endianness=little\n", False),
        ("% format EVT21\n% endianness legacy\n", True),
        ("% evt 2.1\n% system_ID 49\n", True),
        ("% evt 2.1\n% system_ID 64\n", False),
    ],
)
def test_evt21_has_a_mask_of_pixels_in_either_half_of_a_word(tmp_path, header, is_legacy):
    untimed = (1, 1 << 28)
    trigger = (1, 0xA << 28)
    words = np.array([untimed, (0, 8 << 28 | 2), (0x80000005, 5 << 22 | 64 << 11 | 9), trigger])
    writers.write_words(tmp_path / "a.raw", header, words[:, ::-1] if is_legacy else words, "<u4")
    assert read_events(tmp_path / "a.raw").tolist() == [(x, 9, 133, 0) for x in (64, 66, 95)]


def test_evt3_keeps_its_state_and_skips_other_words(tmp_path):
    untimed = [0x0003, 0x2001]
    vectors = [0x8001, 0x6002, 0x0809, 0x3820, 0x4801, 0x4000, 0x5F80, 0x4001]
    others = [0xA001, 0xE014, 0xF123, 0x1004, 0x2005]
    repeated_time = [0x8001, 0x0007, 0x2006]
    words = untimed + vectors + others + repeated_time
    writers.write_words(tmp_path / "a.raw", "% evt 3.0\n", words, "<u2")
    expected = [(x, 9, 4098, 1) for x in (32, 43, 63, 64)] + [(6, 7, 4098, 0)]
    assert read_events(tmp_path / "a.raw").tolist() == expected


@pytest.mark.parametrize(
    ("name", "header", "expected"),
    [
        ("a.raw", "% evt 2.0\n% system_ID 21\n", (640, 480, True)),
        ("a.raw", "% system_ID 26\n", (1280, 720, True)),
        ("a.raw", "% evt 2.0\n% integrator_name Other\n% system_ID 21\n", (128, 128, False)),
        ("a.raw", "% format EVT2;height=320;width=330\n% system_ID 21\n", (330, 320, True)),
        ("a.dat", "% Version 2\n% Height 240\n% Width 304\n", (304, 240, True)),
        ("a.dat", "% Version 2\n", (128, 128, False)),
    ],
)
def test_the_size_in_a_prophesee_header(tmp_path, name, header, expected):
    write = writers.write_dat if name == "a.dat" else writers.write_evt2
    write(tmp_path / name, random_events(0), header)
    found = read_recording(tmp_path / name)
    assert (found.width, found.height, found.stated) == expected
    assert len(found.events) == 300


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.raw", b"% format EVT4;height=9;width=9\n% end\n1234", "format is EVT4"),
        ("a.raw", b"% Date 2020\n\0\0\0\0", "not stated"),
        ("a.raw", b"% evt 2.0\n% geometry 12", "truncated"),
        ("a.raw", bytes(64), "no header"),
        ("a.dat", b"% Version 2\n\x0e\x08" + bytes(8), "contrast events"),
    ],
)
def test_other_prophesee_files_are_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_events(tmp_path / name)
