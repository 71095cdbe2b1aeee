import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("EMBEDZOO_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets. A test that takes it skips where there is none."""
    if not REAL_DATA.is_dir():
        pytest.skip("needs the public data sets: set EMBEDZOO_DATA to their folder")
    return REAL_DATA


@pytest.fixture
def gensim_models():
    return pytest.importorskip("gensim.models", reason="needs gensim: run scripts/setup test,peers")


@pytest.fixture(scope="session", autouse=True)
def offline_with_an_empty_cache(tmp_path_factory):
    """No test reaches a real host, or finds or changes the developer's data and kept rows."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMBEDZOO_OFFLINE", "1")
        patch.setenv("EMBEDZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("EMBEDZOO_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def topical_corpus(tmp_path_factory):
    """A Zipfian text with 20 topics: enough cells for several rounds an epoch, thinning and sampling."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(5, 4005)
    words = rng.choice(4000, (9000, 20), p=shares / shares.sum())
    on_topic = words // 20 * 20 + rng.integers(20, size=(9000, 1))
    words = np.where(rng.random(words.shape) < 0.4, on_topic, words)
    path = tmp_path_factory.mktemp("topical") / "corpus.txt"
    path.write_text("".join(" ".join(f"w{word}" for word in line) + "\n" for line in words))
    return path


@pytest.fixture(scope="session")
def topic_purity():
    """For vectors of `topical_corpus`: how often a frequent word's nearest neighbour shares its topic."""

    def purity(vectors):
        topics = np.array([int(word[1:]) % 20 for word in vectors.words[:500]])
        unit = vectors.matrix[:500] / np.linalg.norm(vectors.matrix[:500], axis=1, keepdims=True)
        return np.mean(topics[(unit @ unit.T - 2 * np.eye(500)).argmax(1)] == topics)

    return purity
