"""Timelines as SubRip subtitles, beside the table that the user has named."""

from collections.abc import Iterable, Sequence

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.export._writer import Inputs, OutputFile, OutputSet
from mfhodg.temporal._spotter import Segment
from mfhodg.temporal._timeline import Timeline

MARKUP = str.maketrans("<>{}", "‹›()")  # players read these as markup, and SubRip has no escapes


class Subtitles:
    """The files for `count` timelines: `NAME.srt` for one, and else `NAME.1.srt` and so on.

    Making it refuses all that may not be replaced. Beside a pipe there are none.
    """

    def __init__(self, table: OutputFile, count: int, *, inputs: Inputs, force: bool) -> None:
        path = table.path
        self._table = table
        self._named = count == 1 and path.suffix.lower() == ".srt"
        self._names = [f"{path.stem}.{number}.srt" for number in range(1, count + 1)]
        if count == 1:
            self._names = [f"{path.stem}.srt"]
        self._beside = None
        if not (self._named or table.is_stream):
            options = {"inputs": inputs, "force": force, "ledger": f".{path.stem}.mfhodg"}
            self._beside = OutputSet(path.parent, self._names, **options)  # type: ignore[arg-type]

    def write(self, timelines: Sequence[Timeline]) -> None:
        texts = [_cues(timeline.segments) for timeline in timelines]
        if self._named:
            self._table.write_text(texts[0])
        elif self._beside:
            with self._beside.writing() as draft:
                for name, text in zip(self._names, texts, strict=True):
                    (draft / name).write_text(text, "utf-8", newline="\n")


def _cues(segments: Iterable[Segment]) -> str:
    """SubRip cues for all but background."""
    cues: list[str] = []
    for segment in segments:
        if segment.label != BACKGROUND:
            text = " ".join(segment.label.translate(MARKUP).split())
            times = f"{_stamp(segment.start_s)} --> {_stamp(segment.end_s)}"
            cues.append(f"{len(cues) + 1}\n{times}\n{text}\n\n")
    return "".join(cues)


def _stamp(time_s: float) -> str:
    seconds, ms = divmod(round(1000 * max(time_s, 0)), 1000)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d},{ms:03d}"
