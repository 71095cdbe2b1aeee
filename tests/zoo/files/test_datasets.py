import csv
import hashlib
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

import embedzoo as ez
from embedzoo.cli import main
from embedzoo.files import datasets
from embedzoo.files.datasets import FILES, DataUnavailable, PublicFile, fetch

PATH = "similarity/wordsim353.tsv"
CONTENT = b"cat\tdog\t7\ncat\tcar\t2\ndog\tcar\t1\n"
VECTORS = ez.Vectors(["cat", "dog", "car"], np.array([[1, 0.1], [1, 0], [0, 1]]))


def point_at(monkeypatch, port, scheme="http"):
    """Every public file moves to a loopback port, and has the checksum of CONTENT."""
    for path, file in list(FILES.items()):
        url = f"{scheme}://127.0.0.1:{port}/{path.rpartition('/')[2]}"
        monkeypatch.setitem(
            FILES, path, PublicFile(file.dataset, url, (hashlib.sha256(CONTENT).hexdigest(),))
        )
    monkeypatch.delenv("EMBEDZOO_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDZOO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "data"


@pytest.fixture
def host(tmp_path, monkeypatch):
    site, asked = tmp_path / "site", []
    site.mkdir()
    (site / "wordsim353.tsv").write_bytes(CONTENT)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port)
        yield SimpleNamespace(site=site, asked=asked)
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data" / "similarity").mkdir(parents=True)
    (tmp_path / "data" / PATH).write_bytes(CONTENT)
    return tmp_path / "data"


def test_a_file_is_downloaded_once_and_again_if_damaged(host, cache):
    assert fetch(PATH) == fetch(PATH) == cache / PATH
    assert len(host.asked) == 1
    (cache / PATH).write_bytes(CONTENT[:5])
    assert fetch(PATH).read_bytes() == CONTENT


def test_text8_is_a_download(host, cache):
    (host.site / "text8.zip").write_bytes(CONTENT)
    assert main(["data", "download", "text8"]) == 0
    assert (cache / "text8.zip").read_bytes() == CONTENT


@pytest.mark.parametrize("path, cause", [(PATH, "wrong checksum"), ("analogy/msr.txt", "404")])
def test_a_bad_download_is_named_and_leaves_nothing(host, cache, path, cause):
    (host.site / "wordsim353.tsv").write_bytes(b"<html>Sign in to this network</html>")
    with pytest.raises(DataUnavailable, match=cause):
        fetch(path)
    assert not [file for file in cache.rglob("*") if file.is_file()]


def test_a_folder_serves_in_place_of_the_download(host, folder, monkeypatch):
    assert fetch(PATH, folder) == folder / PATH
    monkeypatch.setenv("EMBEDZOO_DATA", str(folder))
    assert fetch(PATH) == folder / PATH
    assert not host.asked


def test_a_changed_file_or_a_misspelt_folder_is_refused(host, folder):
    (folder / PATH).write_bytes(CONTENT + b"a\tb\t1\n")
    with pytest.raises(ez.EmbedzooError, match="checksum differs"):
        fetch(PATH, folder)
    with pytest.raises(ez.EmbedzooError, match="not a folder"):
        fetch(PATH, folder / "nowhere")


def test_data_is_found_above_an_input_only_if_its_checksum_matches(host, folder):
    VECTORS.save(folder / "models" / "mine")
    assert ez.evaluate(folder / "models" / "mine", "ws353").score("ws353") == pytest.approx(1)
    assert not host.asked
    (folder / PATH).write_bytes(b"cat\tdog\t0\ncat\tcar\t2\ndog\tcar\t9\n")
    assert ez.evaluate(folder / "models" / "mine", "ws353").score("ws353") == pytest.approx(1)
    assert len(host.asked) == 1


def test_import_fills_the_cache_and_list_shows_it(host, folder, cache, capsys):
    assert main(["data", "import", str(folder)]) == 0
    assert (cache / PATH).read_bytes() == CONTENT
    assert main(["data"]) == 0
    states = {line.split()[0]: line.split()[1] for line in capsys.readouterr().out.splitlines() if line}
    assert (states["ws353"], states["google"]) == ("here", "missing")
    assert main(["data", "import", str(host.site)]) == 1


def test_with_no_network_the_board_tries_once_and_says_what_is_missing(monkeypatch):
    attempts, stream = [], datasets.DataStore._stream
    monkeypatch.setattr(datasets.DataStore, "_stream", lambda *args: attempts.append(args) or stream(*args))
    with socket.socket() as deaf:  # bound but not listening, so connections are refused
        deaf.bind(("127.0.0.1", 0))
        point_at(monkeypatch, deaf.getsockname()[1])
        board = ez.evaluate(VECTORS)
        assert len(attempts) == 1
        assert {"series", "classification"} <= set(board.scores) and "google" not in board.scores
        assert "google" in board.notes[0] and "embedzoo data download" in board.notes[1]
        with pytest.raises(DataUnavailable, match="embedzoo data download google"):
            ez.evaluate(VECTORS, "google")


@contextmanager
def serve_statuses(monkeypatch, statuses, tls_context=None, handshake_delay=0.0):
    """Answer with each of `statuses` and then with CONTENT. Yields the times of the requests."""
    request_times = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            request_times.append(time.monotonic())
            self.send_response(status := next(statuses, 200))
            self.send_header("Retry-After", "1" if status == 429 else "0")
            self.end_headers()
            self.wfile.write(CONTENT)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        def get_request(self):
            connection, address = super().get_request()
            time.sleep(handshake_delay)
            return tls_context.wrap_socket(connection, True) if tls_context else connection, address

    monkeypatch.setattr(datasets, "_BACKOFF_SECONDS", 0)
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port, "https" if tls_context else "http")
        try:
            yield request_times
        finally:
            server.shutdown()


@pytest.fixture
def tls_context(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to create a certificate")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"
    arguments = [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate.pem", tmp_path / "key.pem")
    return context


def test_download_retries_and_honors_retry_after(monkeypatch):
    with serve_statuses(monkeypatch, iter([503, 429])) as request_times:
        assert fetch(PATH).read_bytes() == CONTENT
    assert len(request_times) == 3 and request_times[2] - request_times[1] >= 1


def test_persistent_503_is_reported_and_not_retried_for_each_optional_file(monkeypatch):
    store = datasets.DataStore()
    store.is_hasty = True
    with serve_statuses(monkeypatch, iter([503] * 99)) as request_times:
        for path in PATH, "analogy/msr.txt":
            with pytest.raises(DataUnavailable, match="HTTP 503"):
                store.fetch(path)
    assert len(request_times) == 5


def test_certificate_error_is_reported_as_such(monkeypatch, tls_context):
    with serve_statuses(monkeypatch, iter([]), tls_context):
        with pytest.raises(DataUnavailable, match="certificate verify failed") as raised:
            fetch(PATH)
        assert "cannot reach" not in str(raised.value)


def test_optional_download_survives_a_slow_handshake(monkeypatch, tmp_path, tls_context):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "certificate.pem"))
    store = datasets.DataStore()
    store.is_hasty = True
    with serve_statuses(monkeypatch, iter([]), tls_context, handshake_delay=0.8):
        assert store.fetch(PATH).read_bytes() == CONTENT


def test_offline_asks_nothing(host, monkeypatch):
    monkeypatch.setenv("EMBEDZOO_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match="EMBEDZOO_OFFLINE"):
        fetch(PATH)
    assert not host.asked


def test_addresses_and_checksums_match_the_folders_own_list(real_data):
    if not (real_data / "sources.tsv").exists():
        pytest.skip("the data folder has no list of sources")
    with (real_data / "sources.tsv").open() as file:
        listed = {row["file"]: (row["url"], row["sha256"]) for row in csv.DictReader(file, delimiter="\t")}
    ours = {path: (file.url, file.checksums[0]) for path, file in FILES.items() if path != "text8.zip"}
    assert ours.items() <= listed.items()


def test_relate_is_accepted_with_either_line_end(real_data, tmp_path):
    for path in datasets.files_of("relate"):
        (tmp_path / "copy").write_bytes((real_data / path).read_bytes().replace(b"\n", b"\r\n"))
        assert FILES[path].matches(tmp_path / "copy")
