"""Transcribes with the transformers package, greedily and in `f32`. Prints one JSON line a recording.

usage: speech.py MODEL FILE.wav...      each of one channel, at 16 kHz and 16 bits

A recording of over 30 s is cut every 30 s and its pieces run in batches, which is the package's fastest way.
"""

import json
import sys
import time
import wave

import numpy as np
import torch
import transformers

RATE = 16_000
PIECE = 30 * RATE
BATCH = 8


def main(name: str, *files: str) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    processor = transformers.WhisperProcessor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.float32).eval()
    for file in files:
        start = time.perf_counter()
        with wave.open(file) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), np.int16).astype(np.float32) / 32768
        pieces = [samples[at : at + PIECE] for at in range(0, len(samples), PIECE)]
        texts = []
        for first in range(0, len(pieces), BATCH):
            inputs = processor(pieces[first : first + BATCH], sampling_rate=RATE, return_tensors="pt")
            with torch.inference_mode():
                tokens = model.generate(inputs.input_features, num_beams=1, do_sample=False)
            texts += processor.batch_decode(tokens, skip_special_tokens=True)
        record = {"source": file, "text": "".join(texts).strip(), "took": time.perf_counter() - start}
        print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
