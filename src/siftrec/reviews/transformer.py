"""Sentiment from a Hugging Face sentiment classifier, in place of the word lists."""

from pathlib import Path

from siftrec.common.errors import SiftrecError
from siftrec.data.mentions import Mention
from siftrec.reviews.extraction import Extractor
from siftrec.reviews.patterns import parse_clauses

SIGNS = {"positive": 1.0, "pos": 1.0, "negative": -1.0, "neg": -1.0}
MIN_CONFIDENCE = 0.8
BATCH_SIZE, MAX_TOKENS = 32, 128


class Classifier:
    """A model from the hub or a folder. Code that comes with it is never run."""

    def __init__(self, name: str) -> None:
        try:
            from transformers import pipeline
        except ImportError:
            raise SiftrecError(
                "--transformer needs an extra package: pip install transformers"
            ) from None
        source = str(Path(name).expanduser()) if name.startswith("~") else name
        try:
            self.pipeline = pipeline("text-classification", source, trust_remote_code=False)
        except Exception as error:  # The hub, tokenizers and safetensors share no error class.
            reason = str(error).strip().partition("\n")[0]
            raise SiftrecError(f"Cannot load the model {name}: {reason}") from None
        tokenizer = self.pipeline.tokenizer
        if tokenizer is None or len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise SiftrecError(f"Cannot load the model {name}: it has no tokenizer's files.")
        self.batch = BATCH_SIZE if tokenizer.pad_token else 1
        labels = list((self.pipeline.model.config.id2label or {}).values())
        if not {1, -1} <= {SIGNS.get(label.lower()) for label in labels}:
            raise SiftrecError(
                f"The labels of {name} are {', '.join(labels[:5])}. Name a sentiment classifier "
                "whose labels include positive and negative."
            )

    def extract(self, extractor: Extractor, review: str) -> tuple[Mention, ...]:
        """Give each mention its clause's sentiment, or 0 where the model is unsure.

        A batch never spans reviews, so that one review cannot change another's rounding.
        """
        clauses = [
            (" ".join(words).replace(" ,", ","), mentions)
            for words, candidates in parse_clauses(review)
            if (mentions := list(filter(None, map(extractor.to_mention, candidates))))
        ]
        if not clauses:
            return ()
        texts = [text for text, _ in clauses]
        predictions = self.pipeline(
            texts, batch_size=self.batch, truncation=True, max_length=MAX_TOKENS
        )
        signs = (
            SIGNS.get(p["label"].lower(), 0.0) if p["score"] >= MIN_CONFIDENCE else 0.0
            for p in predictions
        )
        return tuple(
            mention._replace(sentiment=sign)
            for (_, mentions), sign in zip(clauses, signs, strict=True)
            for mention in mentions
        )
