"""A speaker: letters become Morse code in a WAV file."""

import math
import struct
import wave
from pathlib import Path

from mcp.server import MCPServer

# A letter's place here, in binary and after the first 1, is its code: 0 is a dot and 1 a dash.
LETTERS = "  etianmsurwdkgohvf l pjbxcyzq"
RATE, PITCH, DOT_SECONDS = 8000, 700, 0.06

server = MCPServer("morse-writer")


def beats(word: str) -> str:
    """A character for each dot's length of time: = for a tone, and a space for none."""
    codes = (f"{LETTERS.index(letter):b}"[1:] for letter in word if letter in LETTERS)
    return "   ".join(" ".join("===" if bit == "1" else "=" for bit in code) for code in codes)


@server.tool()
def speak(text: str, folder: str, speed: float | None = None) -> dict[str, str]:
    samples = range(round(RATE * DOT_SECONDS / (speed or 1)))
    tone = b"".join(struct.pack("<h", round(20000 * math.sin(math.tau * PITCH * at / RATE))) for at in samples)
    with wave.open(str(Path(folder, "morse.wav")), "wb") as sound:
        sound.setparams((1, 2, RATE, 0, "NONE", ""))
        for beat in (" " * 7).join(beats(word) for word in text.lower().split()):
            sound.writeframes(tone if beat == "=" else bytes(len(tone)))
    return {"file": "morse.wav"}


server.run()
