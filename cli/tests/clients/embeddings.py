"""usage: embeddings.py URL TOKEN, beside texts.jsonl and the vectors.npy that `ragstone embed` made of it."""

import array
import json
import sys
from pathlib import Path

import openai

url, token = sys.argv[1:]
client = openai.OpenAI(base_url=f"{url}/v1", api_key=token)
texts = [json.loads(line)["text"] for line in Path("texts.jsonl").read_text("utf-8").splitlines()]
expected = array.array("f", Path("vectors.npy").read_bytes()[-len(texts) * 384 * 4 :])

(model,) = client.models.list()
# The package asks for base64 unless it is told otherwise.
for options in ({}, {"encoding_format": "float", "dimensions": 384}):
    reply = client.embeddings.create(model=model.id, input=texts, **options)
    assert array.array("f", [value for row in reply.data for value in row.embedding]) == expected
    assert [row.index for row in reply.data] == [0, 1] and reply.usage.total_tokens > 0
assert client.embeddings.create(model="default", input=texts[0]).data[0].embedding == list(expected[:384])

for refusal, words, caller, request in [
    (openai.NotFoundError, model.id, client, {"model": "text-embedding-3-small", "input": "a"}),
    (openai.BadRequestError, "input 1 has 600 tokens", client, {"model": "default", "input": ["a", "pump " * 600]}),
    (openai.BadRequestError, "tokens", client, {"model": "default", "input": [[1, 2]]}),
    (openai.BadRequestError, "384", client, {"model": "default", "input": "a", "dimensions": 64}),
    (openai.AuthenticationError, "token", client.with_options(api_key="wrong"), {"model": "default", "input": "a"}),
]:
    try:
        caller.embeddings.create(**request)
        raise AssertionError(f"{request} was taken")
    except refusal as error:
        assert words in error.body["message"], error
