"""The work folder, where each finished partition is one zip file, written whole or not at all."""

import hashlib
import io
import json
import pickle
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

import wattfit
from wattfit.errors import DataError, Finding
from wattfit.tasks.sums import Coverage, Sum
from wattfit.writing import whole_file


def fingerprint(settings: object, files: Iterable[Path]) -> str:
    """Changes with the settings, with any of the files, and with wattfit itself. Nothing is ever unpickled."""
    digest = hashlib.blake2b(digest_size=12)
    pickle.Pickler(SimpleNamespace(write=digest.update), 5).dump(settings)
    for file in files:
        status = file.stat()
        digest.update(repr((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    digest.update(_own_code())
    return digest.hexdigest()


@cache
def _own_code() -> bytes:
    modules = sorted(Path(wattfit.__file__).parent.rglob("*.py"))
    return hashlib.blake2b(b"".join(module.read_bytes() for module in modules)).digest()


@contextmanager
def work_folder(output: Path | None, run: str, *, on_cluster: bool) -> Iterator[Path]:
    """Beside the output, where it stays until the run ends well. Without an output there is nothing to carry on."""
    try:
        if output is None:
            with tempfile.TemporaryDirectory(prefix=".wattfit-", dir=Path.cwd() if on_cluster else None) as name:
                yield Path(name)
            return
        home = output.absolute().with_name(f".{output.name}.wattfit")
        folder = home / run
        folder.mkdir(parents=True, exist_ok=True)
        for stale in set(home.iterdir()) - {folder}:
            shutil.rmtree(stale, ignore_errors=True)
        try:
            yield folder
        except BaseException:
            if not any(folder.glob("[0-9]*.zip")):
                shutil.rmtree(home, ignore_errors=True)
            raise
        shutil.rmtree(home, ignore_errors=True)
    except OSError as error:
        cause = f"The run's work can't be kept: {error.strerror or error}"
        raise DataError(
            Finding("output-unwritable", cause, "Make room, or choose another place", error.filename)
        ) from None


@dataclass(frozen=True)
class Part:
    """One partition's results: an index in JSON, and tables, texts and sums under names of their own."""

    path: Path

    def is_whole(self) -> bool:
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(self.path) as archive:
            # Cut short, it may pass for the archive of a sum that is within it.
            return "index" in archive.namelist() and archive.testzip() is None
        return False

    @contextmanager
    def writing(self) -> Iterator["PartWriter"]:
        with whole_file(self.path, durable=False) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            yield PartWriter(archive)

    def content(self, name: str) -> bytes:
        with zipfile.ZipFile(self.path) as archive:
            return archive.read(name)

    def index(self) -> Any:
        return json.loads(self.content("index"))

    def table(self, name: str) -> pd.DataFrame:
        return pa.ipc.open_stream(self.content(name)).read_all().to_pandas(use_threads=False)

    def sum(self, name: str, members: Iterable[str], coverage: Coverage) -> Sum:
        arrays, step = dict(np.load(io.BytesIO(self.content(name)))), pd.Timedelta(seconds=coverage.step_seconds)
        return Sum(tuple(members), arrays, coverage.unit, step, coverage.timezone)


@dataclass(frozen=True)
class PartWriter:
    archive: zipfile.ZipFile

    def content(self, name: str, content: bytes) -> None:
        self.archive.writestr(name, content)

    def index(self, index: Mapping[str, Any]) -> None:
        self.content("index", json.dumps(index).encode())

    def table(self, name: str, table: pd.DataFrame) -> None:
        arrow = pa.table({column: pa.array(values, from_pandas=True) for column, values in table.items()})
        with self.archive.open(name, "w") as file, pa.ipc.new_stream(file, arrow.schema) as stream:
            stream.write_table(arrow)

    def sum(self, name: str, total: Sum) -> None:
        content = io.BytesIO()
        np.savez(content, **cast(Any, total.arrays))
        self.content(name, content.getvalue())
