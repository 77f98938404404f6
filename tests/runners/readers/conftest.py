import pytest

from warpwatch.runners.readers import read_file


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file whose name says nothing of its format."""

    def read(content, **options):
        path = tmp_path / "results"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, **options)

    return read
