"""What every table of warpwatch.toml has in common."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


def _inside_project(path: str) -> str:
    pure = PurePosixPath(path)
    if not path or pure.is_absolute() or path.startswith("~"):
        raise ValueError("write the path relative to the folder of warpwatch.toml")
    return pure.as_posix()


RelativePath = Annotated[str, AfterValidator(_inside_project)]
