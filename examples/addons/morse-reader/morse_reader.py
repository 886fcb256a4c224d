"""A transcriber: Morse code in a 16-bit WAV file becomes words, each with its time."""

import wave
from array import array
from itertools import groupby
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

# A letter's place here, in binary and after the first 1, is its code: 0 is a dot and 1 a dash.
LETTERS = "??etianmsurwdkgohvf?l?pjbxcyzq"
STEP_SECONDS = 0.005

server = MCPServer("morse-reader")


@server.tool()
def transcribe(path: str) -> dict[str, Any]:
    try:
        with wave.open(path) as sound:
            samples = array("h", sound.readframes(sound.getnframes()))
            rate = sound.getframerate() * sound.getnchannels()
    except (wave.Error, EOFError) as error:
        raise ToolError(f"it is not a WAV file: {error}") from error
    step, threshold = round(rate * STEP_SECONDS), max(samples, default=0) / 2
    loud = [max(samples[at : at + step]) > threshold for at in range(0, len(samples), step)]
    runs = [(is_tone, len(list(steps)) * step / rate) for is_tone, steps in groupby(loud)]
    dot = min((seconds for _, seconds in runs[1:-1]), default=0.06)

    segments, word, code, start, now = [], "", 1, 0.0, 0.0
    for is_tone, seconds in [*runs, (False, 7 * dot)]:
        if is_tone:
            start = start if word or code > 1 else now
            code = 2 * code + (seconds > 2 * dot)
        elif seconds > 2 * dot and code > 1:
            word, code = word + (LETTERS[code : code + 1] or "?"), 1
        if not is_tone and seconds > 5 * dot and word:
            segments.append({"start": start, "end": now, "text": word})
            word = ""
        now += seconds
    return {"segments": segments, "seconds": len(samples) / rate}


server.run()
