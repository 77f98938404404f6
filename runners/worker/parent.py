"""Imports the heavy libraries once, then starts children and relays their messages.

The user's own code is never imported here. Whatever it decides at import would be inherited by
every child, and the children would no longer be independent samples.
"""

from __future__ import annotations

import ctypes
import gc
import os
import re
import select
import signal
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from . import protocol, serving
from .bytecode import compile_ahead
from .libraries import import_libraries
from .messages import Done, Exited, Message, Preload, Start, Stop
from .protocol import PARENT, Inbox

_POLL_SECONDS = 0.5
_CUDA_NOT_STARTED = 3


@dataclass
class _Child:
    pid: int
    requests: int
    replies: Inbox


def serve(requests: int, replies: int) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    parent = _Parent(requests, replies)
    try:
        with suppress(EOFError, BrokenPipeError):
            while True:
                parent.relay()
    finally:
        # Also when warpwatch itself was killed: the end of its pipe is then the only sign.
        parent.stop_children()
    os._exit(0)


class _Parent:
    def __init__(self, requests: int, replies: int) -> None:
        self._inbox = Inbox(requests)
        self._replies = replies
        self._children: dict[int, _Child] = {}
        self._may_fork = False

    def relay(self) -> None:
        inboxes = [self._inbox, *(member.replies for member in self._children.values())]
        ready = select.select([inbox.descriptor for inbox in inboxes], [], [], _POLL_SECONDS)[0]
        for number, member in list(self._children.items()):
            if member.replies.descriptor in ready:
                self._pass_on_replies(number)
            elif not ready and _has_exited(member.pid):
                self._stop(number)  # Something that it started still holds its pipe open.
        if self._inbox.descriptor in ready:
            for number, request in self._inbox.read():
                self._handle(number, request)

    def stop_children(self) -> None:
        for member in self._children.values():
            _kill(member.pid)
        for member in self._children.values():
            os.waitpid(member.pid, 0)

    def _pass_on_replies(self, number: int) -> None:
        try:
            replies = self._children[number].replies.read()
        except EOFError:
            self._stop(number)
            return
        for _, reply in replies:
            protocol.send(self._replies, number, reply)

    def _handle(self, number: int, request: Message) -> None:
        if isinstance(request, Preload):
            self._preload(request.modules)
        elif isinstance(request, Start):
            self._start(number, request.env, request.log)
        elif number in self._children and isinstance(request, Stop):
            self._stop(number)
        elif number in self._children:
            with suppress(BrokenPipeError):  # It died, which the next poll reports.
                protocol.send(self._children[number].requests, number, request)

    def _preload(self, modules: list[str]) -> None:
        packages = {re.split(r"[.:]", name)[0] for name in modules}
        compile_ahead(packages | ({"sympy", "networkx"} if "torch" in packages else set()))
        for name in modules:
            # A child that needs the module meets the same error, and reports it with its case.
            with suppress(Exception):
                import_libraries([name])
        _hash_triton()
        # Without a heavy import to save, a new interpreter is as quick and more independent.
        self._may_fork = not sys.modules.keys().isdisjoint(modules) and _fork_is_safe()
        if modules and not self._may_fork:
            print(f"Starting each process anew: no fork after {modules[:5]}", file=sys.stderr)
        gc.freeze()
        protocol.send(self._replies, PARENT, Done())

    def _start(self, number: int, env: dict[str, str], log: str) -> None:
        (child_reads, parent_writes), (parent_reads, child_writes) = os.pipe(), os.pipe()
        self._children[number] = member = _Child(0, parent_writes, Inbox(parent_reads))
        sys.stdout.flush()
        member.pid = os.fork()
        if member.pid == 0:
            self._become_child(child_reads, child_writes, env, log)
        os.close(child_reads)
        os.close(child_writes)

    def _become_child(self, requests: int, replies: int, env: dict[str, str], log: str) -> NoReturn:
        try:
            os.setpgid(0, 0)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            os.close(self._inbox.descriptor)
            os.close(self._replies)
            for member in self._children.values():
                os.close(member.requests)
                os.close(member.replies.descriptor)
            os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), 2)
            os.dup2(2, 1)
            os.environ.update(env)
            if not self._may_fork:
                os.dup2(requests, 0)
                os.dup2(replies, 1)
                os.execv(sys.executable, [sys.executable, *sys.argv[:-1], "serving"])
            serving.serve(requests, replies)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _stop(self, number: int) -> None:
        member = self._children.pop(number)
        _kill(member.pid)
        status = os.waitstatus_to_exitcode(os.waitpid(member.pid, 0)[1])
        os.close(member.requests)
        os.close(member.replies.descriptor)
        protocol.send(self._replies, number, Exited(status))


def _hash_triton() -> None:
    """Triton hashes its own files at a process's first kernel, which takes about a second."""
    for home in ("triton.runtime.cache", "triton.compiler.compiler"):  # It moved in 3.5.
        with suppress(Exception):
            sys.modules[home].triton_key()


def _kill(pid: int) -> None:
    # The group holds its compilers too, but may not exist yet just after the fork.
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _has_exited(pid: int) -> bool:
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _fork_is_safe() -> bool:
    """A child can use neither the threads nor the GPU runtime that its parent started."""
    opened = {os.path.realpath(entry) for entry in Path("/proc/self/fd").glob("*")}
    return threading.active_count() == 1 and "/dev/kfd" not in opened and not _cuda_has_started()


def _cuda_has_started() -> bool:
    """Open files would not tell: NVML, which leaves a fork usable, opens the same ones."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != _CUDA_NOT_STARTED)
