"""Public data sets: found in a folder or the cache, or downloaded once. Every file is checksummed."""

import hashlib
import os
import shutil
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath
from urllib.parse import quote, urlsplit

from embedzoo.base.atomic import PathLike, staged
from embedzoo.base.errors import EmbedzooError, unknown_name
from embedzoo.base.progress import progress_bar
from embedzoo.base.resources import cache_folder

_DOWNLOAD_TIMEOUT_SECONDS = 30
_OPTIONAL_CONNECT_TIMEOUT_SECONDS = 5  # includes the TLS handshake
_RETRY_STATUSES = (429, 500, 502, 503, 504)
_RETRY_COUNT, _BACKOFF_SECONDS, _MAX_RETRY_AFTER_SECONDS = 4, 0.5, 120
HOW_TO_GET = "Run `embedzoo data download` with a network, or name a folder that holds the data with --data."


class DataUnavailable(EmbedzooError):
    """A public file is not on this machine and could not be downloaded."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(
            f"{path} is not on this machine ({reason}). Run `embedzoo data download {FILES[path].dataset}` "
            "with a network, or set EMBEDZOO_DATA to a folder that holds it."
        )
        self.reason = reason


@dataclass(frozen=True)
class PublicFile:
    dataset: str
    url: str
    checksums: tuple[str, ...]

    def matches(self, copy: Path) -> bool:
        try:
            with copy.open("rb") as handle:
                return hashlib.file_digest(handle, "sha256").hexdigest() in self.checksums
        except OSError:
            return False


DATASETS = tomllib.loads(files("embedzoo.files").joinpath("sources.toml").read_text(encoding="utf-8"))
FILES = {
    str(PurePosixPath(source["folder"], file)): PublicFile(name, source["url"] + quote(file), tuple(sums))
    for name, source in DATASETS.items()
    for file, sums in source["files"].items()
}


def files_of(dataset: str) -> list[str]:
    if dataset not in DATASETS:
        raise unknown_name("data set", dataset, DATASETS)
    return [path for path, file in FILES.items() if file.dataset == dataset]


def fetch(relative_path: str, data: PathLike | None = None) -> Path:
    """A checked copy of one public file, such as "analogy/msr.txt" or "text8.zip"."""
    return DataStore(data).fetch(relative_path)


class DataStore:
    """Looks in `folder` (or EMBEDZOO_DATA), the cache and the folders above `near`; then downloads."""

    def __init__(self, folder: PathLike | None = None, near: Iterable[PathLike] = ()) -> None:
        folder = folder or os.environ.get("EMBEDZOO_DATA")
        self.folder = Path(folder).expanduser() if folder else None
        if self.folder and not self.folder.is_dir():
            raise EmbedzooError(f"The data folder {self.folder} (--data or EMBEDZOO_DATA) is not a folder.")
        self.cache = cache_folder() / "data"
        self._nearby = [above for path in near for above in Path(path).expanduser().resolve().parents]
        self.is_hasty = False  # set where the caller can do without a file, and so uses a shorter timeout
        self._host_failures: dict[str, str] = {}  # the reason, by host

    def find(self, path: str) -> Path | None:
        """A checked copy that is already on this machine."""
        if path not in FILES:
            raise unknown_name("public file", path, FILES)
        if self.folder and (self.folder / path).exists():
            if not FILES[path].matches(self.folder / path):
                raise EmbedzooError(
                    f"{self.folder / path} is not the published file: its checksum differs. "
                    f"Remove it, or replace it with {FILES[path].url}"
                )
            return self.folder / path
        copies = (folder / path for folder in (self.cache, *self._nearby))
        return next(filter(FILES[path].matches, copies), None)

    def fetch(self, path: str) -> Path:
        return self.find(path) or self._download(path)

    def import_folder(self) -> list[str]:
        """Copy the public files that `folder` holds into the cache, and return their names."""
        held = {path: self.fetch(path) for path in FILES if self.folder and (self.folder / path).exists()}
        for path, source in held.items():
            with staged(self.cache / path) as draft:
                shutil.copyfile(source, draft)
        return list(held)

    def _download(self, path: str) -> Path:
        if os.environ.get("EMBEDZOO_OFFLINE", "") not in ("", "0"):
            raise DataUnavailable(path, "EMBEDZOO_OFFLINE is set")
        import requests

        file = FILES[path]
        host = urlsplit(file.url).netloc
        if self.is_hasty and host in self._host_failures:
            raise DataUnavailable(path, self._host_failures[host])
        try:
            with staged(self.cache / path) as draft:
                self._stream(file.url, draft)
                if not file.matches(draft):
                    raise DataUnavailable(path, f"the file from {host} has the wrong checksum")
        except OSError as error:
            if isinstance(error, requests.exceptions.SSLError):
                cause = getattr(error.args[0], "reason", error)
                reason = f"TLS failed for {host}: {cause}; REQUESTS_CA_BUNDLE names the trusted certificates"
            elif isinstance(error, requests.ConnectionError | requests.Timeout):
                reason = f"cannot reach {host}"
            elif isinstance(error, requests.HTTPError) and error.response.status_code in _RETRY_STATUSES:
                reason = (
                    f"{host} still answers HTTP {error.response.status_code} after {_RETRY_COUNT} retries"
                )
            else:
                raise DataUnavailable(path, f"the download failed: {error}") from error
            self._host_failures[host] = reason
            raise DataUnavailable(path, reason) from error
        return self.cache / path

    def _stream(self, url: str, target: Path) -> None:
        import requests

        retry = requests.adapters.Retry(
            total=_RETRY_COUNT,
            connect=0,
            read=0,
            other=0,
            status_forcelist=_RETRY_STATUSES,
            backoff_factor=_BACKOFF_SECONDS,
            retry_after_max=_MAX_RETRY_AFTER_SECONDS,
            raise_on_status=False,
        )
        connect_timeout = _OPTIONAL_CONNECT_TIMEOUT_SECONDS if self.is_hasty else _DOWNLOAD_TIMEOUT_SECONDS
        with requests.Session() as session:
            for scheme in "http://", "https://":
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            with session.get(
                url, stream=True, timeout=(connect_timeout, _DOWNLOAD_TIMEOUT_SECONDS)
            ) as response:
                response.raise_for_status()
                size = int(response.headers.get("Content-Length", 0)) or None
                with (
                    target.open("wb") as out,
                    progress_bar(target.name, size, unit="B", unit_scale=True) as bar,
                ):
                    for block in response.iter_content(1 << 16):
                        bar.update(out.write(block))
