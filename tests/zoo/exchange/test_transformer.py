import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import embedzoo as ez
from embedzoo.exchange.transformer import Vectorizer

LABELS = list("ab" * 20)
TEXTS = [
    " ".join(f"{topic}{n}" for n in np.random.default_rng(i).integers(5, size=4))
    for i, topic in enumerate(LABELS)
]


def test_a_grid_search_sets_training_options():
    pipeline = make_pipeline(Vectorizer("ppmi-svd", min_count=1), LogisticRegression())
    search = GridSearchCV(pipeline, {"vectorizer__dim": [3, 4]}, cv=2, error_score="raise").fit(TEXTS, LABELS)
    assert search.best_score_ == 1
    assert search.best_estimator_[0].vectors_.dim == search.best_params_["vectorizer__dim"]


def test_trained_vectors_pool_a_column_with_missing_values():
    vectorizer = Vectorizer(ez.Vectors(["a", "b"], np.eye(2))).set_output(transform="pandas")
    frame = pd.DataFrame({"text": ["a a", None, "B"]}, index=[7, 8, 9])
    result = vectorizer.fit_transform(frame)
    assert result.index.tolist() == [7, 8, 9] and result.to_numpy().tolist() == [[1, 0], [0, 0], [0, 1]]
    with pytest.raises(ez.EmbedzooError, match="single column"):
        vectorizer.transform(frame.assign(other=1))


def test_fit_transform_of_a_generator_gives_a_row_for_each_document():
    documents = ["a b c", "b c d", "d a"] * 5
    vectorizer = Vectorizer("ppmi-svd", dim=2, threads=1)
    actual = vectorizer.fit_transform(iter(documents))
    assert actual.shape == (15, 2) and (actual == vectorizer.fit_transform(documents)).all()


def test_tags_declare_string_input():
    input_tags = get_tags(Vectorizer()).input_tags
    assert input_tags.string and not input_tags.two_d_array
