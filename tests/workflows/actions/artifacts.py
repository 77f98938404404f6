"""What the two artifact actions do, by their documented rules, with a folder for a server."""

import os
import shutil
import sys
from pathlib import Path

STORE = Path(os.environ["ARTIFACT_STORE"])


def upload():
    target = STORE / os.environ["NAME"]
    if target.exists() and os.environ["OVERWRITE"] != "true":
        sys.exit(f"An artifact named {target.name} exists already")
    for pattern in os.environ["FILES"].split():
        for found in Path().glob(pattern):
            if found.is_dir():
                shutil.copytree(found, target, dirs_exist_ok=True)
                continue
            # The layout is kept from the first wildcard on.
            root = pattern.partition("*")[0] if "*" in pattern else found.parent
            copy = target / found.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(found, copy)


def download():
    name, target = os.environ["NAME"], Path(os.environ["TARGET"])
    artifacts = [STORE / name] if name else list(STORE.glob(os.environ["PATTERN"]))
    flat = len(artifacts) == 1 or os.environ["MERGE"] == "true"
    for artifact in artifacts:
        shutil.copytree(artifact, target if flat else target / artifact.name, dirs_exist_ok=True)


{"upload": upload, "download": download}[sys.argv[1]]()
