"""A tokenizer whose every word is a whole reply, so that an untrained model writes programs."""

import json

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

RIGHT = "```python\nprint(sum(map(int, input().split())))\n```"
HALF_RIGHT = "```python\nprint(3)\n```"
WORDS = ["<pad>", "<end>", RIGHT, HALF_RIGHT, "Add."]
TRUTH = json.dumps({"inputs": ["1 2\n", "2 2\n"], "outputs": ["3\n", "4\n"]})


def tokenizer():
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(vocabulary, "Add.")),
        pad_token="<pad>",
        eos_token="<end>",
    )
