import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pesweep.campaign.surfaces.fetch import fetch
from pesweep.errors import PesweepError
from pesweep.studies.schnet.systems import Ochco

BODY = bytes(range(256)) * 100
SHA256 = hashlib.sha256(BODY).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/gone" else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write({"/cut": BODY[:999], "/other": BODY[::-1]}.get(self.path, BODY))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_with_the_right_hash_is_kept(server, tmp_path):
    fetch("ochco", Ochco(url=f"{server.url}/whole", sha256=SHA256), tmp_path / "source.zip")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"source.zip": BODY}


@pytest.mark.parametrize(
    ("path", "message"),
    [("other", f"ochco.sha256 is {SHA256}"), ("cut", "IncompleteRead"), ("gone", "404")],
)
def test_a_bad_download_leaves_no_file(server, tmp_path, path, message):
    with pytest.raises(PesweepError, match=message):
        fetch("ochco", Ochco(url=f"{server.url}/{path}", sha256=SHA256), tmp_path / "source.zip")
    assert not list(tmp_path.iterdir())


def test_without_a_network_the_message_names_the_local_copy(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(PesweepError, match=r"refused.*surfaces\.systems\.ochco\.local_copy"):
        fetch("ochco", Ochco(url=f"{server.url}/whole"), tmp_path / "source.zip")
    assert not list(tmp_path.iterdir())


def test_a_local_copy_is_checked_too(tmp_path):
    copy, target = tmp_path / "copy.zip", tmp_path / "out/source.zip"
    copy.write_bytes(BODY)
    with pytest.raises(PesweepError, match=r"copy\.zip has sha256"):
        fetch("ochco", Ochco(local_copy=str(copy)), target)
    assert not list(target.parent.iterdir())
    fetch("ochco", Ochco(local_copy=str(copy), sha256=SHA256), target)
    assert target.read_bytes() == BODY
