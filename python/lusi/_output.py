"""Writing files so that nothing that existed is lost."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input.

    ``None`` stands for an option that was not given, and the input ``-`` for standard input.
    """
    read = [Path("/dev/stdin" if path == "-" else path) for path in inputs if path is not None]
    written: set[str] = set()
    for output in (Path(path) for path in outputs if path is not None):
        if _is_device(output):
            continue
        real = os.path.realpath(output)
        if output.is_dir():
            raise ValueError(f"the output {output} is a folder; name a file")
        if not Path(real).parent.is_dir():
            raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
        if not all(os.access(p, os.W_OK) for p in (Path(real).parent, output) if p.exists()):
            raise ValueError(f"cannot write {output}: permission denied")
        if output.exists() and any(path.exists() and output.samefile(path) for path in read):
            raise ValueError(f"the output {output} is also an input; choose another name")
        if real in written:
            raise ValueError(f"two outputs are both {output}; choose another name for one")
        written.add(real)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of ``path`` only when the block ends well."""
    if _is_device(Path(path)):
        with Path(path).open("ab") as device:
            yield device
        return
    final = Path(os.path.realpath(path))
    draft = final.with_name(f".lusi-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    """Pipes, terminals and the like are written to, never replaced."""
    return path == Path("/dev/stdout") or (path.exists() and not (path.is_file() or path.is_dir()))
