"""From a corpus to a stream of word ids."""
