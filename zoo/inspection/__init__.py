"""What a corpus, its counts or its vectors are like, and whether their geometry is Euclidean."""
