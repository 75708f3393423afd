import os
import subprocess
import sys
import tempfile
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

# Two test workers on two cores: more threads only fight.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home():
    """Keep the tests out of the user's own cache and dataset names."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SRCLOC_CACHE", f"{home}/cache")
        patch.setenv("SRCLOC_DATA", f"{home}/data")
        yield


@pytest.fixture(scope="session")
def real_data():
    """Give the path of a folder of real data, or skip the test where it is absent."""

    def find(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"the real data set {name} is not in ../shared/data")
        return SHARED_DATA / name

    return find


@pytest.fixture(scope="session")
def public_data(real_data):
    """Fetch a dataset as a user would, from the originals served on loopback."""
    from srcloc import fetch_dataset

    class Quiet(SimpleHTTPRequestHandler):
        log_message = lambda *arguments: None  # noqa: E731

    @cache
    def fetch(name):
        handler = partial(Quiet, directory=real_data("upstream"))
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                with pytest.MonkeyPatch.context() as patch:  # Its name stays free for other tests.
                    patch.setenv("SRCLOC_DATA", f"{os.environ['SRCLOC_DATA']}-public")
                    return fetch_dataset(name, f"http://127.0.0.1:{server.server_port}")
            finally:
                server.shutdown()

    return fetch


@pytest.fixture(scope="session")
def run_alone():
    """Run a script in a process of its own. Give the words that it prints, and its peak GB."""
    if sys.platform != "linux":
        pytest.skip("reads the peak memory from /proc")

    def run(script):
        # `ru_maxrss` would count the peak of this process too.
        script += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        *words, peak_kb = subprocess.check_output([sys.executable, "-c", script], text=True).split()
        return words, int(peak_kb) * 1024 / 1e9

    return run
