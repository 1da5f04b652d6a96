"""Times DLRNN in PyTorch: word and document vectors, a BiLSTM, and a softmax over tags."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from examples import Sentence, Sizes, token_rows
from ragged import Blocks
from training import NO_CLASS, WORD_SIZE, Detector, dropout, peer_options, time_epochs, to_working_precision

DOCUMENT_SIZE = 100
HIDDEN_SIZE = 300


class Batch:
    """A word, a document and a tag for each slot of the padded blocks."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.blocks = Blocks(token_rows(sentences))
        self.words = torch.tensor([word for s in sentences for word in s.words])[self.blocks.rows]
        self.documents = torch.tensor([s.document for s in sentences for _ in s.words])[self.blocks.rows]
        tags = [NO_CLASS] * len(self.words)
        for (sentence, step), slot in self.blocks.slots.items():
            tags[slot] = sentences[sentence].tags[step]
        self.classes = torch.tensor(tags)


class Dlrnn(Detector[Batch]):
    def __init__(self, sizes: Sizes, sparse: bool) -> None:
        super().__init__(sizes, sparse)
        self.documents = nn.Embedding(sizes.documents, DOCUMENT_SIZE).requires_grad_(False)
        # One bidirectional call lets the reverse direction read a short sentence's padding. That favours the peer:
        # the exact form needs two calls and two more gathers.
        self.lstm = nn.LSTM(WORD_SIZE + DOCUMENT_SIZE, HIDDEN_SIZE, bidirectional=True)
        self.output = nn.Linear(2 * HIDDEN_SIZE, sizes.classes)

    def forward(self, batch: Batch) -> Tensor:
        vectors = [to_working_precision(self.words(batch.words)), to_working_precision(self.documents(batch.documents))]
        states = batch.blocks.run(self.lstm, dropout(torch.hstack(vectors)))
        scores: Tensor = self.output(dropout(states))
        return scores


if __name__ == "__main__":
    time_epochs(peer_options(__doc__).parse_args(), Dlrnn, Batch)
