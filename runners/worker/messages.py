"""Every request that a worker takes, followed by its reply. They travel as JSON."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar, Union

HeldTo = Union[float, Literal["case", "dtype"]]
"""A tolerance, or whose it is."""
KINDS: dict[str, type[Message]] = {}


class Message:
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        KINDS[cls.__name__] = cls


Reply = TypeVar("Reply", bound=Message)


class Request(Message, Generic[Reply]):
    """`Raised`, `Skipped` or `Exited` may come in place of any reply."""

    @property
    def step(self) -> str:
        """The method of `Child` that answers it: `set_up` for `SetUp`."""
        return re.sub(r"\B([A-Z])", r"_\1", type(self).__name__).lower()


class Done(Message):
    pass


@dataclass
class Raised(Message):
    error: str
    out_of_memory: bool = False
    broken: bool = False
    """The process is of no further use."""
    status: int = 1
    """What a program of its own would have exited with."""


@dataclass
class Skipped(Message):
    reason: str


@dataclass
class Exited(Message):
    status: int
    parent: bool = False


@dataclass
class Preload(Request[Done]):
    """To a parent, as are `Start` and `Stop`."""

    modules: list[str]


@dataclass
class Start(Message):
    env: dict[str, str]
    log: str


class Stop(Request[Exited]):
    pass


@dataclass
class PythonSpec(Message):
    name: str
    path: str
    source: str | None = None
    """Stands in for the file's content, to list the cases of another version of it."""
    lenient: bool = False
    """An import that fails costs only the cases that use it."""


@dataclass
class BuiltinSpec(Message):
    name: str
    builtin: str
    preset: str
    dtypes: list[str] | None
    models: list[str] | None
    checkpoints: dict[str, str]
    stack: dict[str, str | None]


@dataclass
class ScriptSpec(Message):
    name: str
    arguments: list[str]
    timers: dict[str, str]
    """The form of each one's result."""
    harness: list[str]
    """The benchmark's own files and folders. Running them is not running the project."""
    folder: str
    """For what the script's processes write."""
    originals: dict[str, str] = field(default_factory=dict)
    """Texts that stand in for files, to list the cases of another version."""
    lenient: bool = False
    thorough: bool = False
    """Functions are called even where their cases are not measured."""


@dataclass
class Load(Request["Loaded"]):
    spec: PythonSpec | BuiltinSpec | ScriptSpec


@dataclass
class ListedCase(Message):
    name: str
    batch: int | None
    tolerance: float | None


@dataclass
class Loaded(Message):
    cases: list[ListedCase]
    gpu: str | None
    versions: dict[str, str]


@dataclass
class SetUp(Request["Prepared"]):
    suite: str
    name: str
    batch: int | None


@dataclass
class Prepared(Message):
    """What the case's `Workload` states."""

    bytes: float | None
    flops: float | None
    precision: str | None
    items: float | None
    unit: str
    metrics: dict[str, float]
    inputs: str
    """Their fingerprint. Empty for a case without a reference."""
    idle_tolerance: bool = False


@dataclass
class SaveReference(Request["Saved"]):
    path: str


@dataclass
class Saved(Message):
    size: int


@dataclass
class FirstCall(Request["Called"]):
    reference: str | None = None
    """The file to check the output against."""
    leads: bool = True
    """It also tells what is alike in all of a side's processes: files, versions and memory."""
    held_to: HeldTo | None = None
    """None if no `Examine` will follow."""
    restore: bool = False
    """Keep the arguments that a call changes, and put them back."""


@dataclass
class Checked(Message):
    status: Literal["passed", "failed", "unknown"]
    error: float | None = None
    tolerance: float | None = None
    resolution: float | None = None
    reason: str = ""
    dtype_tolerance: float | None = None
    """What the tolerance would be if the case declared none."""
    warning: str = ""
    bad_reference: bool = False


@dataclass(frozen=True)
class TritonKernel(Message):
    name: str
    source: str
    binary: str
    choice: str
    """Which of a tuner's configurations it is, and among which. Empty without a tuner."""


@dataclass
class Called(Message):
    check: Checked | None = None
    peak_memory: int | None = None
    files: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    triton: list[TritonKernel] = field(default_factory=list)
    consumed: list[int] = field(default_factory=list)
    """The arguments that a call both reads and changes."""
    consumed_bytes: int = 0


@dataclass
class Observation(Message):
    """What one check saw on one side."""

    name: str
    status: Literal["passed", "doubtful", "failed"] = "passed"
    text: str = ""
    """What is wrong."""
    figure: float | None = None
    """An error, which counts only if it is well above the base's."""
    trait: str | None = None
    """A property that is wrong only if the base's differs."""
    never_right: bool = False
    """It is worth saying even where the base cannot tell, or does no better."""
    trespassed: bool = False
    """It wrote where it should not, so the process is no longer to be trusted."""


@dataclass
class Examine(Request["Examined"]):
    """After the timed calls."""

    calls: int
    """How many later calls. With none, only what the first call showed is told."""
    probes: Literal["all", "few"] | None = "all"
    """Which to offer."""


@dataclass
class Examined(Message):
    observations: list[Observation]
    tolerance: float = 0.0
    probes: list[str] = field(default_factory=list)
    family: str = ""
    """The function that declares the case. Its other cases will take to a probe alike."""
    cut_short: bool = False
    clean: bool = False
    """The further calls showed nothing amiss."""
    broken: bool = False


@dataclass
class RunProbe(Request["Probed"]):
    name: str
    tolerance: float


@dataclass
class Probed(Message):
    observation: Observation | None
    """None if it does not suit the inputs or the reference."""


class NameKernels(Request["Launched"]):
    """The profiler slows a process for good, so one that is asked this times nothing later."""


@dataclass
class Launched(Message):
    names: list[str]


class Estimate(Request["RoughTimes"]):
    step = "probe"


@dataclass
class RoughTimes(Message):
    timer: str
    """The best one that can see all of the work."""
    wall: float
    device: float


@dataclass
class Arm(Request["Armed"]):
    timer: str
    caches: list[str]
    calls: int
    host_calls: int = 1
    core: int = 0
    consumed: list[int] = field(default_factory=list)
    """The arguments that each timed call needs afresh."""
    call_seconds: float = 0.0


@dataclass
class Armed(Message):
    uncapturable: str | None = None
    """Why there is no graph."""
    broken: bool = False


class Time(Request["Timed"]):
    pass


@dataclass
class Timed(Message):
    seconds: list[float]
    """Of one call, by each timer."""


class LoadProfiler(Request[Done]):
    pass


@dataclass
class CountCalls(Request["Counted"]):
    most: int


@dataclass
class Counted(Message):
    calls: int


@dataclass
class RecordTrace(Request[Done]):
    step = "profile"
    cold: bool
    with_python: bool
    consumed: list[int] = field(default_factory=list)


@dataclass
class SaveTrace(Request[Done]):
    path: str


@dataclass
class MeasurePeaks(Request["MeasuredPeaks"]):
    on_gpu: bool
    precisions: list[str]
    timers: list[str]


@dataclass
class MeasuredPeaks(Message):
    bandwidth: float
    cache_bytes: float
    matrix_rates: dict[str, float]
    launch_floors: dict[str, float] = field(default_factory=dict)
