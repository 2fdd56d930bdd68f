import struct
import sys

import numpy as np
import pytest

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.datasets.demo._events import write_davis240, write_dvs128
from mfhodg.datasets.events._recording import cut, read_events, read_recording
from mfhodg.errors import InputError

ROWS = [(3, 4, 1000, 1), (30, 2, 2500, 0), (7, 33, 4000, 1)]
EVENTS = np.array(ROWS, EVENT_DTYPE)
DAVIS = b"# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\n"


def aedat2(folder, records, header=b""):
    path = folder / "a.aedat"
    path.write_bytes(b"#!AER-DAT2.0\n" + header + np.array(records, ">u4").tobytes())
    return path


@pytest.mark.parametrize(
    ("name", "count", "size"),
    [
        ("alex_walking_again.aedat", 19_182, (128, 128)),
        ("Lapiseira.aedat", 126_164, (128, 128)),
        ("IMU_translBoxes.aedat", 162_771, (240, 180)),
        ("outTutorial.aedat", 0, (34, 34)),
        ("sample.aedat4", 111_954, (320, 240)),
    ],
)
def test_real_recordings(shared, name, count, size):
    if name.endswith("4"):
        pytest.importorskip("eventcv")
    found = read_recording(shared / "events" / name)
    assert (len(found.events), (found.width, found.height)) == (count, size)
    assert found.events.dtype == EVENT_DTYPE
    assert (np.diff(found.events["t"]) >= 0).all()


@pytest.mark.parametrize("name", ["alex_walking_again.aedat", "IMU_translBoxes.aedat"])
def test_the_sensor_is_recognised_without_its_header_line(shared, tmp_path, name):
    original = shared / "events" / name
    (tmp_path / name).write_bytes(original.read_bytes().replace(b"# AEChip:", b"# Removed"))
    np.testing.assert_array_equal(read_events(tmp_path / name), read_events(original))


def test_dvs128_addresses(tmp_path):
    path = aedat2(tmp_path, [(5 << 8 | 9 << 1, 7), (1 << 15, 8), (1, 9)])
    assert read_events(path).tolist() == [(118, 122, 7, 1), (127, 127, 9, 0)]


@pytest.mark.parametrize("x", [0, 160, 200])
def test_davis_records_that_begin_like_a_header_line(tmp_path, x):
    records = [(140 << 22 | x << 12 | 1 << 11, 10), (1 << 31, 11), (1 << 10, 12)]
    assert read_events(aedat2(tmp_path, records, DAVIS)).tolist() == [(x, 39, 10, 1)]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ([2**31 - 1, 2**31 + 5], [2**31 - 1, 2**31 + 5]),
        ([2**32 - 9, 3, 2**32 - 2, 6], [2**32 - 9, 2**32 - 2, 2**32 + 3, 2**32 + 6]),
        ([50, 20, 2**31 + 99], [20, 50, 2**31 + 99]),
    ],
)
def test_times_are_unwrapped_and_sorted(tmp_path, stored, expected):
    assert read_events(aedat2(tmp_path, [(2, t) for t in stored]))["t"].tolist() == expected


def test_events_outside_the_sensor_and_unknown_sensors(tmp_path):
    with pytest.raises(InputError, match="outside the 240x180"):
        read_events(aedat2(tmp_path, [(200 << 22, 1)], DAVIS))
    with pytest.raises(InputError, match="Cochlea"):
        read_events(aedat2(tmp_path, [(2, 1)], b"# AEChip: Cochlea\n"))


def test_aedat3_skips_other_packets_spare_capacity_and_invalid_events(tmp_path):
    path = tmp_path / "a.aedat"
    other = struct.pack("<2h6i", 3, 1, 12, 4, 0, 1, 1, 1) + b"\xff" * 12
    word = 100 << 17 | 9 << 2 | 2
    polarity = struct.pack("<2h6i6I", 1, 1, 8, 4, 1, 3, 2, 1, word | 1, 5, word, 6, word | 1, 7)
    path.write_bytes(b"#!AER-DAT3.1\r\n#!END-HEADER\r\n" + other + polarity)
    assert read_events(path).tolist() == [(100, 9, 2**31 + 5, 1)]


@pytest.mark.parametrize("write", [write_davis240, write_dvs128])
def test_whole_truncated_and_header_only_files(tmp_path, write):
    path, events = tmp_path / "a.aedat", EVENTS.copy()
    events["t"] += 2**31 - 2000
    write(path, events[:0])
    assert len(read_events(path)) == 0
    write(path, events)
    np.testing.assert_array_equal(read_events(path), events)
    whole = path.read_bytes()
    for length in (len(whole) - 3, 22):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            read_events(path)


def test_nmnist(tmp_path):
    path = tmp_path / "a.bin"
    path.write_bytes(bytes([3, 4, 0x81, 2, 3, 0, 240, 0, 0, 0, 5, 6, 1, 2, 4]))
    assert read_events(path).tolist() == [(3, 4, 0x10203, 1), (5, 6, 0x10204 + 8192, 0)]
    path.write_bytes(bytes(7))
    with pytest.raises(InputError, match="truncated"):
        read_events(path)


def test_numpy_files(tmp_path):
    x, y, t, p = np.array(ROWS).T
    np.save(tmp_path / "fields.npy", EVENTS[::-1])
    np.save(tmp_path / "xytp.npy", np.column_stack([x, y, t, p]))
    np.save(tmp_path / "txyp.npy", np.column_stack([t, x, y, p]))
    np.savez(tmp_path / "columns.npz", x=x, y=y, t_s=t / 1e6, polarity=2 * p - 1)
    np.savez(tmp_path / "one.npz", EVENTS)
    for path in tmp_path.glob("*.np?"):
        assert read_events(path).tolist() == ROWS
        path.write_bytes(path.read_bytes()[:-9])
        with pytest.raises(InputError, match="truncated"):
            read_events(path)


def test_pickles_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"x": 1}]))
    with pytest.raises(InputError, match="pickled"):
        read_events(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "text",
    [
        "x,y,t,p\n3,4,1000,1\n30,2,2500,0\n7,33,4000,1",
        "\ufeffRun 1\r\n\r\nTime (ms);Y;X;Pol\r\n1;4;3;1\r\n2,5;2;30;-1\r\n;;;\r\n4;33;7;1\r\n",
        "x\ty\ttimestamp\tp\n3\t4\t1000\tTRUE\t\n30\t2\t2500\tFALSE\t\n7\t33\t4000\tTRUE\t\n",
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_events(tmp_path / "a.csv").tolist() == ROWS


def test_csv_without_polarity_or_rows(tmp_path):
    (tmp_path / "a.csv").write_text("timestamp,x,y\n5,1,2\n")
    assert read_events(tmp_path / "a.csv").tolist() == [(1, 2, 5, 1)]
    (tmp_path / "a.csv").write_text("timestamp,x,y\n")
    assert len(read_events(tmp_path / "a.csv")) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,1\n", "which column"),
        ("x,y,t\n1,2,0.5\n", "unit of t"),
        ("x,y,t\n1,2,1605537493718345000\n", "unit of t"),
        ("x,y,t\n1,2,1.60554E+15\n", "rounded"),
        ("x,y,t\n1,2,3\n\n1,2", "line 4 has nothing for t"),
        ("x,y,t\n1,2,3,4,5\n", "more cells"),
        ("x,y,t,time\n1,2,3,4\n", "stand for t"),
        ("x,y,t,p\n1,2,3,7\n", "polarity"),
        ("x,y,t\n-1,2,3\n", "outside"),
        ("x,y,t\n70000,2,3\n", "outside"),
        ("x,y,t\n1.5,2,3\n", "whole pixels"),
        ("", "empty"),
    ],
)
def test_unclear_csv_is_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_events(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("corner", "size"), [((33, 5), (34, 34)), ((9, 130), (240, 180)), ((1999, 9), (2000, 10))]
)
def test_sensor_size_of_an_array(corner, size):
    found = read_recording(np.array([(*corner, 0, 1)], EVENT_DTYPE))
    assert (found.width, found.height) == size


def test_cut_is_half_open():
    assert cut(EVENTS, 1000, 4000).tolist() == ROWS[:2]
    assert cut(EVENTS, 1001, None).tolist() == ROWS[1:]


def test_missing_eventcv_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "eventcv", None)
    (tmp_path / "a.aedat4").write_bytes(b"#!AER-DAT4.0\r\n")
    with pytest.raises(InputError, match=r"mfhodg\[events\]"):
        read_events(tmp_path / "a.aedat4")


@pytest.mark.parametrize("suffix", [".aedat4", ".raw", ".dat"])
def test_vendor_files_whole_and_truncated(tmp_path, suffix):
    eventcv, path = pytest.importorskip("eventcv"), tmp_path / f"a{suffix}"
    eventcv.save(eventcv.from_numpy(np.array(ROWS), time_unit="us"), str(path))
    assert read_events(path).tolist() == ROWS
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError):
        read_events(path)


def test_half_of_a_real_aedat4_file_is_refused(shared, tmp_path):
    pytest.importorskip("eventcv")
    (tmp_path / "a.aedat4").write_bytes((shared / "events/sample.aedat4").read_bytes()[:400_000])
    with pytest.raises(InputError, match="truncated"):
        read_events(tmp_path / "a.aedat4")
