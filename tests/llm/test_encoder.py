import numpy as np
from sentence_transformers import SentenceTransformer

from rewardsmith.llm.encoder import MODEL, encode


def test_it_agrees_with_sentence_transformers():
    short = [f"a Red ball {far} ahead; obs = [{far / 7}]" for far in range(20)]
    texts = [*short, "", "naïve 箱 [SEP]", "too long " * 200, short[0]]
    expected = SentenceTransformer(MODEL, device="cpu").encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(encode(texts), expected, atol=1e-5)
