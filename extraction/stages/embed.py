"""The embedding stage: the transformer gives each page, and each of its best candidates, a vector."""

from typing import TYPE_CHECKING, Any

from extraction.item import Excerpt, Item

if TYPE_CHECKING:
    from extraction.encoder.embedder import Embedder


def embed(items: list[Item], embedder: "Embedder | None") -> None:
    """The whole batch goes to the model at once, which is what makes a GPU worth having."""
    if embedder is None:
        return
    if excerpts := [(item, item.tokens) for item in items if isinstance(item.tokens, Excerpt)]:
        for (item, _), vectors in zip(excerpts, embedder.embed_excerpts([own for _, own in excerpts]), strict=True):
            item.page_vector, item.vectors, item.end_vectors = unpacked(vectors)
    if texts := [(item, item.tokens) for item in items if isinstance(item.tokens, list)]:
        phrases = embedder.embed_phrases([phrase for _, own in texts for phrase in own[1:]])
        for (item, own), page in zip(texts, embedder.embed([own[0] for _, own in texts]), strict=True):
            item.page_vector, item.vectors, phrases = page, phrases[: len(own) - 1], phrases[len(own) - 1 :]


def unpacked(spans: Any) -> tuple[Any, Any, Any]:
    """From the vectors of an excerpt and its spans: the page's, each phrase's, and those of its ends side by side.

    Training passes a batch, as a tensor.
    """
    *batch, count, width = spans.shape
    phrases = spans[..., 1:, :].reshape(*batch, count // 3, 3 * width)
    return spans[..., 0, :], phrases[..., :width], phrases[..., width:]
