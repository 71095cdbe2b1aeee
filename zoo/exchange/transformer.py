"""A scikit-learn transformer from documents to vectors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from embedzoo.base.errors import EmbedzooError, import_extra
from embedzoo.vectors.vectors import Vectors

if not TYPE_CHECKING:
    import_extra("sklearn", "scikit-learn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted


class Vectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Trains word vectors on the documents given to `fit`, and pools them into a row for each document.

    `method` and `options` are those of `train`, and a grid search can set each option by name. Given
    `Vectors` as the method, it trains nothing. The fitted vectors are `vectors_`.
    """

    def __init__(self, method: Any = "sgns", pooling: str = "mean", **options: Any) -> None:
        self.method = method
        self.pooling = pooling
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, "pooling": self.pooling, **self._options}

    def set_params(self, **params: Any) -> Self:
        options = self.get_params() | params
        self.method, self.pooling, self._options = options.pop("method"), options.pop("pooling"), options
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        if not isinstance(self.method, Vectors):
            from embedzoo.training.plan import train

            self.vectors_ = train(self.method, _documents(X), **self._options)
        elif self._options:
            raise EmbedzooError(
                f"The vectors are already trained, so {', '.join(self._options)} cannot apply."
            )
        else:
            self.vectors_ = self.method
        self._n_features_out = self.vectors_.encode([], self.pooling).shape[1]
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        documents = list(X) if isinstance(X, Iterator) else X  # read twice
        return self.fit(documents).transform(documents)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.vectors_.encode(_documents(X), self.pooling)


def _documents(documents: Any) -> Any:
    """A table would be read as its column names, and one string as a path."""
    if getattr(documents, "ndim", 1) == 2 and documents.shape[1] == 1:
        return np.asarray(documents, dtype=object)[:, 0].tolist()
    if isinstance(documents, str) or getattr(documents, "ndim", 1) != 1:
        raise EmbedzooError("Give a list of documents, or a single column of them.")
    return documents
