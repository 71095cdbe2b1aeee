import numpy as np
from torch import Tensor

from embedzoo.base.options import option
from embedzoo.compute.passes import Reweighting
from embedzoo.counts.cooccurrence import Cooccurrence
from embedzoo.trainers.marginals import Marginals
from embedzoo.training.factorization import Factorization
from embedzoo.training.job import Job


class Lsa(Factorization):
    """Latent semantic analysis: truncated SVD of the word-by-document matrix.

    Deerwester, Dumais, Furnas, Landauer and Harshman, "Indexing by Latent Semantic Analysis", 1990. Given
    other counts, it takes their columns as the documents.
    """

    name = "lsa"
    corpus_defaults = {"context": "document"}
    presets = {"fast": {}, "paper": {"tf_idf": False}}
    is_first_order = True

    tf_idf: bool = option(True, "factorise log(1 + count) * log(1 + documents / those with the word)")

    def reweighting(self, marginals: Marginals) -> Reweighting:
        if not self.tf_idf:
            return super().reweighting(marginals)
        rarity = np.log1p(len(marginals.columns.totals) / np.maximum(marginals.rows.lengths, 1))
        return lambda rows, columns, counts: np.log1p(counts) * rarity[rows]

    def embed(self, counts: Cooccurrence, job: Job) -> Tensor:
        vectors, values = self.svd(self.products(counts, job), counts, job, self.dim)
        return vectors * values
