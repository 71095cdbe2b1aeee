"""The named tasks: a kind of question and its data."""

from collections.abc import Iterator
from pathlib import Path

from embedzoo.benchmarks.tasks import demo_questions
from embedzoo.benchmarks.tasks.base import Task
from embedzoo.benchmarks.tasks.induction import Analogy, Categories, Classification, PairAnalogy, Series
from embedzoo.benchmarks.tasks.sentences import SentenceChoice, SentencePairs, SentenceSimilarity
from embedzoo.benchmarks.tasks.similarity import Similarity
from embedzoo.benchmarks.tasks.tables import QuestionFile
from embedzoo.files.datasets import DataStore

_SHIPPED = Path(__file__).parents[1] / "questions"


class Google(Analogy):
    """Google analogies, semantic and syntactic."""

    name = dataset = "google"

    def parts(self) -> dict[str, list[bool]]:
        syntactic = [section.startswith("gram") for section in self.questions.group_names]
        return {"semantic": [not is_it for is_it in syntactic], "syntactic": syntactic}


class Msr(Analogy):
    """MSR syntactic analogies."""

    name = dataset = "msr"


class Bats(PairAnalogy):
    """BATS analogies: inflection, derivation, encyclopedic and lexicographic relations."""

    name = dataset = "bats"

    def parts(self) -> dict[str, list[bool]]:
        kinds = ("inflectional", "derivational", "encyclopedic", "lexicographic")
        return {kind: [kind in group.lower() for group in self.questions.group_names] for kind in kinds}


class OurSeries(Series):
    """Series completion from our own ordered lists; not the paper's set."""

    name, file = "series", _SHIPPED / "series.tsv"
    credit, licence = "embedzoo; lists written by a language model", "MIT"


class OurClassification(Classification):
    """Classification questions that we drew from WordNet; not the paper's set."""

    name, file = "classification", _SHIPPED / "classification.tsv"
    credit, licence = "embedzoo, from WordNet 3.0 (Princeton University)", "WordNet 3.0 licence"


class Ap(Categories):
    """Classification questions drawn from the Almuhareb-Poesio categories."""

    name = dataset = "ap"


class Bless(Categories):
    """Classification questions drawn from the BLESS categories."""

    name = dataset = "bless"


class Battig(Categories):
    """Classification questions drawn from the Battig category norms."""

    name = dataset = "battig"
    most_members = 15  # the lists are in order of how many people named the word, and their tails stray


class Ws353(Similarity):
    """WordSim-353 word relatedness."""

    name = dataset = "ws353"


class SimLex(Similarity):
    """SimLex-999 word similarity, as opposed to association."""

    name = dataset = "simlex"


class Men(Similarity):
    """MEN word relatedness."""

    name = dataset = "men"


class RareWord(Similarity):
    """Stanford Rare Word similarity."""

    name = dataset = "rareword"


class Relate(SentencePairs):
    """RELATE sentence pairs in 11 relations: is it the same claim?"""

    name = dataset = "relate"

    def typed_pairs(self, files: list[QuestionFile]) -> Iterator[tuple[str, str, str]]:
        items, pairs = files
        text = {id: sentence for id, sentence in items.records("id", "text")}
        template = {id: family for id, family in items.records("id", "template_family")}
        self._templates = [template[first] for (first,) in pairs.records("a_id")]
        return ((relation, text[a], text[b]) for relation, a, b in pairs.records("relation", "a_id", "b_id"))

    def clusters(self) -> list[str]:
        return self._templates  # pairs from one template differ only in the names that fill it


class StsB(SentenceSimilarity):
    """STS Benchmark sentence similarity, test split."""

    name = dataset = "stsb"

    def files(self, store: DataStore) -> list[QuestionFile]:
        return [QuestionFile.open(store.fetch("sentence-pairs/stsb/stsb-en-test.csv"))]


class SemAntoNeg(SentenceChoice):
    """SemAntoNeg: find the paraphrase among negations and antonyms."""

    name = dataset = "semantoneg"


class _Demo(Task):
    credit, licence = "embedzoo; synthetic", "MIT"
    kind: str

    def files(self, store: DataStore) -> list[QuestionFile]:
        return [QuestionFile(Path(self.name), demo_questions.questions(self.kind))]


class DemoAnalogy(Analogy, _Demo):
    """Analogies on the synthetic demo corpus."""

    name, kind = "demo-analogy", "analogy"


class DemoSeries(Series, _Demo):
    """Series completion on the synthetic demo corpus."""

    name, kind = "demo-series", "series"


class DemoClassification(Classification, _Demo):
    """Classification on the synthetic demo corpus."""

    name, kind = "demo-classification", "classification"


class DemoPairs(SentencePairs, _Demo):
    """Sentence pairs on the synthetic demo corpus."""

    name, kind = "demo-pairs", "sentence-pairs"
