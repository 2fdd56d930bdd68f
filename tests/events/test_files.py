import struct
import tracemalloc

import numpy as np
import pytest

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.datasets.demo._events import write_davis240, write_dvs128
from mfhodg.datasets.events._params import EventParams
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
        ("events/alex_walking_again.aedat", 19_182, (128, 128)),
        ("events/Lapiseira.aedat", 126_164, (128, 128)),
        ("events/IMU_translBoxes.aedat", 162_771, (240, 180)),
        ("events/outTutorial.aedat", 0, (34, 34)),
        ("events/sample.aedat4", 111_954, (320, 240)),
        ("sensors/davis.aedat4", 117_667, (346, 260)),
        ("sensors/prophesee_evt2.raw", 521_252, (640, 480)),
        ("sensors/prophesee_ncars.dat", 2_009, (128, 128)),
    ],
)
def test_real_recordings(shared, name, count, size):
    if name.endswith("4"):
        pytest.importorskip("lz4")
    found = read_recording(shared / name)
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
    assert read_events(aedat2(tmp_path, records, DAVIS)).tolist() == [(239 - x, 39, 10, 1)]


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
        "# x,y,t,p\n3,4,1.0E+03,1\n3.0E+01,2,2.5e+03,0\n7,33,4000,1",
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
        ("x,y,t\n1,1,0\n8191,8191,9\n", "outside"),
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


def steady_events(count=1000, size=(100, 120)):
    events = np.zeros(count, EVENT_DTYPE)
    events["x"] = np.arange(count) % size[0]
    events["y"] = np.arange(count) % size[1]
    events["t"] = 10**9 + 500 * np.arange(count)
    return events


def test_a_davis_counts_from_the_bottom_right_whether_or_not_it_is_named(tmp_path):
    records = [(159 << 22 | 229 << 12 | 1 << 11, 5), (200 << 22 | 300 << 12, 6)]
    assert read_events(aedat2(tmp_path, records[:1], DAVIS)).tolist() == [(10, 20, 5, 1)]
    guessed = read_recording(aedat2(tmp_path, records))
    assert (guessed.width, guessed.height, guessed.stated) == (346, 260, False)
    assert guessed.events.tolist() == [(116, 100, 5, 1), (45, 59, 6, 0)]
    assert read_events(aedat2(tmp_path, records[:1]), sensor=(346, 260))[0] == guessed.events[0]


def test_the_size_is_the_files_or_else_the_callers(tmp_path):
    write_davis240(tmp_path / "a.aedat", EVENTS)
    for source, sensor, expected in [
        (EVENTS, None, (34, 34, False)),
        (EVENTS, (304, 240), (304, 240, True)),
        (tmp_path / "a.aedat", (304, 240), (240, 180, True)),
    ]:
        found = read_recording(source, sensor=sensor)
        assert (found.width, found.height, found.stated) == expected
    with pytest.raises(InputError, match="outside the 20x20.*events.sensor_px"):
        read_recording(EVENTS, sensor=(20, 20))


@pytest.mark.parametrize(
    "setting",
    [
        {"sensor_px": (346,)},
        {"sensor_px": (0, 260)},
        {"sensor_px": (10**5, 260)},
        {"window_ms": 0},
        {"video_window_ms": float("nan")},
        {"merge": "sum"},
        {"contrast": 0},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match=f"events.{next(iter(setting))}"):
        EventParams(**setting)


@pytest.mark.parametrize("sensor", [None, (128, 128)])
@pytest.mark.parametrize(
    ("field", "value"), [("x", 8191), ("y", 3000), ("t", 0), ("t", 5 * 10**10)]
)
def test_a_stray_event_is_left_out_and_counted(field, value, sensor, caplog):
    events = steady_events()
    events[field][400] = value
    found = read_recording(events, sensor=sensor)
    np.testing.assert_array_equal(found.events, np.delete(events, 400))
    assert (found.width, found.height, found.dropped) == (128, 128, 1)
    assert "left out 1 of its 1000 events" in caplog.text


def test_a_pause_or_a_large_sensor_loses_nothing():
    events = steady_events(size=(1920, 1080), count=4000)
    events["t"][3900:] += 10**9
    found = read_recording(events)
    assert (found.width, found.height, found.dropped) == (1920, 1080, 0)


@pytest.mark.parametrize("stray_us", [0, 2**32 - 10**6])
def test_a_stray_time_is_not_taken_for_a_wrap(tmp_path, stray_us):
    events = steady_events()
    events["t"][400] = stray_us
    write_davis240(tmp_path / "a.aedat", events)
    np.testing.assert_array_equal(read_events(tmp_path / "a.aedat"), np.delete(events, 400))


@pytest.mark.parametrize("reach_us", [2000, 10**8])
def test_sorting_is_stable_across_blocks(reach_us):
    events = steady_events(150_000)
    events["t"] += 500 * np.random.default_rng(0).integers(reach_us // 500, size=len(events))
    expected = events[np.argsort(events["t"], kind="stable")]
    np.testing.assert_array_equal(read_recording(events).events, expected)


@pytest.mark.parametrize(
    "change", [(b"), }", b"), ("), (b"(3,), }" + b" " * 12, b"(%d,), }" % 9**13)]
)
def test_a_damaged_numpy_header_is_one_error(tmp_path, change):
    np.save(tmp_path / "a.npy", EVENTS)
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes().replace(*change))
    with pytest.raises(InputError, match="damaged"):
        read_events(tmp_path / "a.npy")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_csv_in_each_encoding_and_joined_from_parts(tmp_path, encoding, caplog):
    header = f"x,y,Time (\u00b5s),p,{encoding}\r\n"
    text = "".join(f"{header}{x},{y},{t},{p},\u00e9\r\n" for x, y, t, p in ROWS)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert read_events(tmp_path / "a.csv").tolist() == ROWS
    assert f"not used: {encoding.replace('-', '_')}" in caplog.text


def test_a_fault_far_down_a_csv_is_found_by_its_line(tmp_path):
    (tmp_path / "a.csv").write_text("Run 1\nx,y,t\n" + "10,20,3000000\n" * 100_000 + "1,two,3\n")
    with pytest.raises(InputError, match="line 100003 has 'two' for y"):
        read_events(tmp_path / "a.csv")


def write_csv(path, events):
    path.write_text("x,y,t,p\n" + "".join(f"{x},{y},{t},{p}\n" for x, y, t, p in events.tolist()))


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.csv", write_csv), ("a.aedat", write_davis240), ("b.aedat", write_dvs128)],
)
def test_memory_grows_by_little_more_than_the_events_kept(tmp_path, name, write):
    peaks = []
    for count in (1000, 300_000, 600_000):  # The first loads the libraries.
        write(tmp_path / name, steady_events(count))
        tracemalloc.start()
        assert len(read_events(tmp_path / name)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 300_000 < 20
