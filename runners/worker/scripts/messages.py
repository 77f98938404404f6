"""The further requests that a worker takes while it runs a script."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..messages import Checked, Done, Message, Request


@dataclass
class Seek(Request["Arrived"]):
    """Let the script go on to the timer of this name, or else to the first one not in `times`."""

    name: str | None
    times: dict[str, float | None] = field(default_factory=dict)
    """Adds to those of earlier requests: the seconds to tell the script, where they are known."""
    avoid: list[str] = field(default_factory=list)
    """Points of a report that are not wanted, or have ended a process."""
    direct: bool = False
    """The case is known to exist, so a report's other points need not even be set up."""
    rehearse: bool = False
    """Go to the end, and call each further function that no other process of the side has."""


@dataclass
class Arrived(Message):
    name: str | None
    """None at the script's end."""
    passed: list[str]
    """The cases on the way."""
    starved: bool = False
    """The script has run out of memory and gone on, so it may have left cases out."""
    exit: str = ""
    """Where `sys.exit` ended the script, without an error."""


class Observe(Request["Observed"]):
    pass


@dataclass
class Observed(Message):
    results: str = ""
    """Their checksum. Empty if they show nothing."""
    why_unseen: str = ""
    rival_mark: str | None = None
    gpu: str | None = None
    held: list[str] = field(default_factory=list)
    """The arrays that the function can get at."""
    changed: list[str] = field(default_factory=list)
    tolerance: float | None = None
    resolution: float | None = None


class ObserveAgain(Request["Behaviour"]):
    pass


@dataclass
class Behaviour(Message):
    repeats: bool
    """After the timed calls, it still gives its first results."""
    follows_inputs: bool
    keeps_results: bool
    """A call leaves the results of the one before it alone."""
    stays_in_bounds: bool
    halved: str = ""
    """The checksum of the results with every floating-point input halved, if it took those."""


@dataclass
class SaveResults(Request[Done]):
    path: str
    halved: bool = False


@dataclass
class CompareResults(Request["Compared"]):
    path: str
    tolerance: float
    halved: bool = False


@dataclass
class Dispute(Message):
    """The places of one result where the sides differ most."""

    shape: list[int]
    places: list[int]
    base: list[float]
    head: list[float]


@dataclass
class Compared(Message):
    check: Checked
    dispute: Dispute | None = None


@dataclass
class Arbitrate(Request["Distances"]):
    """To a process that has observed a rival."""

    dispute: Dispute


@dataclass
class Distances(Message):
    """From the rival's values, as a share of the distance between the sides."""

    base: float
    head: float
