"""What a column's title says: its unit, its side, and the kind of thing that it holds."""

import re
import unicodedata
from functools import lru_cache

from warpwatch.records import SideName
from warpwatch.runners.readers.accuracy_columns import is_error, is_tolerance
from warpwatch.units import Better, parse_unit


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TIMES = _words("time times latency lat duration elapsed runtime walltime")
_RATES = _words("throughput bandwidth bw rate speed")
_MEDIANS = _words("median med p50")
_MEANS = _words("mean avg average value perf performance")
_MEASURES = _TIMES | _RATES | _MEDIANS | _MEANS
_EXTREMES = re.compile(r"min|max|m..imum|best|worst|total|p\d\d+|q[13]|low|high")
_MEMORY = _words("mem memory peak workspace smem lds vram rss allocated")
_DERIVED = _words(
    "std stddev stdev sd var variance err error errors noise cv ci iqr mad spread interval "
    "speedup slowdown ratio change diff delta δ improvement gain saving savings vs relative "
    "compare percent percentage pct util utilization efficiency occupancy overhead clock "
    "calls instances iterations iters samples runs regs registers spills mismatch accuracy "
)
_SIZES = re.compile(
    r".*(size|len|length|dim|heads|ctx|batch|token|rows|cols|expert|topk)s?|bsz?|seq|vocab"
    r"|hidden|threads|warps|stages|layers|channels|groups|stride|width|height|depth|concurrency"
    r"|shape|elements|numel|block|tile|window|rank|gpus|nodes"
)
_SETTINGS = re.compile(
    r"alpha|beta|eps|epsilon|scale|sparsity|density|temperature|(dropout|top|min) p|dropout"
    r"|(request|learning|dropout|sampl\w+) rate|timeout|(cache|hit|compression) level"
)
_SUBJECTS = _words(
    "name case test benchmark kernel op operation operator routine function shape model workload "
    "command range config scenario"
)
_KINDS = _words("type dtype precision backend provider impl implementation layout mode variant")
_REMARKS = _words(
    "note notes comment comments remark remarks winner verdict timestamp date pid tid checksum"
)
_COUNTERS = _words("index idx no unnamed trial repeat repetition rep run iteration iter round")
_BASE = _words(
    "old base baseline before pre prior previous prev original orig master main develop upstream "
    "trunk without w/o unpatched legacy"
)
_HEAD = _words(
    "new head after post pr this ours optimized optimised opt patched patch fixed candidate "
    "proposed branch cmp"
)

_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_WORD = re.compile(r"[^\s_,:()\[\]*-]+")
_PER = re.compile(r"(?i)[ _]per[ _]|(?<=[kmgt]b)_(?=s\b)|(?:(?<=tok)|(?<=tokens))_(?=s\b)")
_STAGE = re.compile(r"(?i)\b(pre|post)[ _-](proc|att|norm|fill)|\b(lm|attn|attention)[ _-]head")
"""Parts of a model or a pipeline, which only sound like sides."""
_JOINED_UNIT = re.compile(r"(?<=[a-z]{2})(?=(?:Ns|Us|Ms|Sec)$)")


class Title:
    def __init__(self, text: str) -> None:
        text = _PER.sub("/", _JOINED_UNIT.sub(" ", unicodedata.normalize("NFKC", text)))
        spelled = _WORD.findall(text.replace("%", " % "))
        unit = next((word for word in reversed(spelled) if _is_unit(word, text)), "")
        rest = [word for word in spelled if word != unit]
        outside = {word.lower() for word in _WORD.findall(_BRACKETS.sub("", text))}
        self.unit = usual_spelling(unit)
        self.words = words = tuple(part for word in rest for part in _parts(word))
        """The rest, in lower case."""
        self.side = None if _STAGE.search(text) else _side(outside) or _side(set(words))
        series = [word for word in rest if not all(map(_is_word_for_figures, _parts(word)))]
        self.series = " ".join(series)
        """What is left of `torch median time (ms)` without the words for figures: `torch`."""
        self.series_of_sides = " ".join(word for word in series if not _side({word.lower()}))
        """What `fwd before` and `fwd after` share."""

        def has(kind: frozenset[str]) -> bool:
            return not kind.isdisjoint(words)

        last = words[-1] if words else ""
        self.better: Better | None = "lower" if has(_TIMES) else "higher" if has(_RATES) else None
        self.is_measure, self.is_median = has(_MEASURES), has(_MEDIANS)
        self.is_extreme = any(map(_EXTREMES.fullmatch, words))
        self.is_memory = has(_MEMORY)
        self.is_accuracy = is_error(text) or is_tolerance(text)
        derived = (has(_DERIVED) and words[:2] != ("this", "diff")) or words[-2:] == ("speed", "up")
        over = (set(word.split("/")) for word in words if "/" in word)  # As in `head/base`.
        derived = derived or any(sides & _BASE and sides & _HEAD for sides in over)
        self.is_derived = self.unit == "%" or self.is_accuracy or derived
        self.is_size = bool(_SIZES.fullmatch(last)) and not self.is_memory
        self.is_symbol = not self.side and bool(re.fullmatch(r"(?![num]s\d)[a-z]{1,2}\d?", last))
        """As `M`, `Hq` and `top_k` are."""
        self.is_setting = bool(_SETTINGS.fullmatch(" ".join(words)))
        """Whether it is an input even if it holds fractions."""
        self.is_subject = last in _SUBJECTS
        """Whether its cells are names that need no title before them."""
        self.is_kind = last in _KINDS
        self.is_remark = has(_REMARKS) or words[:1] in (("best",), ("fastest",))
        self.is_counter = all(word.strip("#.") in _COUNTERS or word in ("#", "0") for word in words)


parse_title = lru_cache(maxsize=4096)(Title)


def unit_in(sentence: str) -> str:
    """The unit that a heading or a row's name gives in brackets, after `in` or after a dot."""
    given = re.findall(r"(?:[(\[]|\bin |· )([^\s,;()\[\]]+?)(?=[\])]|[,;:.]?(?:\s|$))", sentence)
    return next((usual_spelling(word) for word in given if _is_unit(word, f"({word})")), "")


@lru_cache(maxsize=256)
def usual_spelling(unit: str) -> str:
    """`usecond` as `us`, `tflops` as `TFLOP/s`. Other units stay as they are."""
    micro = unit if unit.casefold() == "μs" else "us"
    usual = ("ns", micro, "ms", "s", "GFLOP/s", "TFLOP/s", "MB/s", "GB/s", "TB/s")
    return next((each for each in usual if parse_unit(each) == parse_unit(unit)), unit)


def _parts(word: str) -> list[str]:
    return re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z])", " ", word).lower().split()


def _is_word_for_figures(word: str) -> bool:
    return word in _MEASURES or _EXTREMES.fullmatch(word) is not None


def _side(words: set[str]) -> SideName | None:
    return "base" if words & _BASE else "head" if words & (_HEAD | {"current"}) else None


def _is_unit(word: str, title: str) -> bool:
    """Alone, `S`, `B` and `BS` are sizes, `min` is a minimum, and `flops` is a count."""
    if word.lower() in ("s", "b"):
        timed = re.search(rf"(?i)({'|'.join(_TIMES | _MEDIANS | _MEANS)}).*[ _,]s$", title)
        return bool(timed) or (f"{word})" in title.replace("]", ")") and _is_lone_unit(word, title))
    if word.lower() in ("bs", "h", "hr", "min", "flops", "flop"):
        return False
    return word == "%" or parse_unit(word).better is not None


def _is_lone_unit(letter: str, title: str) -> bool:
    stem = _WORD.findall(_BRACKETS.sub("", title).lower())
    return letter in _BRACKETS.findall(title) and not (stem and _SIZES.fullmatch(stem[-1]))
