"""Where the workflows install warpwatch from. It is not on PyPI, so never by its bare name."""

import json
import re
import subprocess
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from warpwatch.errors import WarpwatchError

EXAMPLE = "git+https://github.com/OWNER/warpwatch@COMMIT"

_ADDRESS = r"[a-z]+://[\w.~:/@%+=?&-]+"
_PINNED = re.compile(
    rf"git\+{_ADDRESS}@([0-9a-f]{{40}}|[0-9a-f]{{64}})(#subdirectory=[\w./-]+)?"
    rf"|{_ADDRESS}\.(whl|tar\.gz|zip)(#sha256=[0-9a-f]{{64}})?",
    re.ASCII,
)


def checked_source(text: str) -> str:
    """What a user typed, as a requirement that pip can install."""
    source = text if text.startswith("git+") or _PINNED.fullmatch(text) else f"git+{text}"
    if source != _without_credentials(source):
        raise WarpwatchError("--source holds a credential, which would be committed. Remove it.")
    if not _PINNED.fullmatch(source):
        raise WarpwatchError(
            f"--source {text!r}: give a git address with a full commit ID, such as {EXAMPLE}, "
            "or the address of a wheel."
        )
    return source


def installed_source() -> str:
    """Empty if pip recorded nothing that could be installed again."""
    try:
        record = metadata.distribution("warpwatch").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return ""
    return source_in(record or "{}")


def source_in(direct_url: str) -> str:
    record = json.loads(direct_url)
    address = record.get("url", "")
    if commit := record.get("vcs_info", {}).get("commit_id"):
        subdirectory = record.get("subdirectory")
        source = f"git+{address}@{commit}" + (f"#subdirectory={subdirectory}" * bool(subdirectory))
    elif "dir_info" in record:
        source = _source_of_clone(Path(unquote(urlsplit(address).path)))
    else:
        digest = record.get("archive_info", {}).get("hashes", {}).get("sha256")
        source = address + (f"#sha256={digest}" if digest else "")
    source = _without_credentials(source)
    return source if _PINNED.fullmatch(source) else ""


def is_reachable(source: str) -> bool:
    """Whether a hosted runner, which has no keys and none of this machine's files, can fetch it."""
    return source.removeprefix("git+").startswith(("https://", "http://"))


def _source_of_clone(folder: Path) -> str:
    commit = _git(folder, "rev-parse", "HEAD") if (folder / ".git").exists() else ""
    if not commit:
        return ""
    origin = _git(folder, "config", "remote.origin.url")
    if ssh := re.fullmatch(r"(?:ssh://)?git@([\w.-]+)[:/](?!\d+/)(.+)", origin):
        origin = f"https://{ssh[1]}/{ssh[2]}"
    pushed = _git(folder, "branch", "--remotes", "--contains", commit)
    return f"git+{origin if pushed and '://' in origin else folder.as_uri()}@{commit}"


def _git(folder: Path, *arguments: str) -> str:
    command = ["git", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def _without_credentials(source: str) -> str:
    return re.sub(r"^((?:git\+)?https?://)[^/]*@", r"\1", source)
