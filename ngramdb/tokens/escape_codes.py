"""Take a terminal's escape codes out of text. The result does not depend on where the text was cut into blocks."""

import re
from collections.abc import Iterable, Iterator

ESCAPE = "\x1b"
_LONGEST_CODE = 2100  # characters; more than the pattern below can match
_CODE = r"""\x1b (?:
      (?P<style> \[ [0-?]{0,64} [mK] | \(B      # a colour or a font
               | \]8; [!-~]{0,2048} \x07? | \\  # the hidden address of a link, and the code that ends it
      )
    | \[ [0-?]{0,64} [@-~]                      # any other command, such as a move of the cursor
    )?"""


def without_escape_codes(blocks: Iterable[str]) -> Iterator[str]:
    """A change of style may fall inside a word, so it leaves nothing behind. Any other code leaves a space."""

    def cleared(text: str) -> str:
        return re.sub(_CODE, lambda code: "" if code["style"] else " ", text, flags=re.VERBOSE)

    held = ""  # the last code, which may go on in the next block
    for block in blocks:
        text, held = held + block, ""
        if (start := text.rfind(ESCAPE, -_LONGEST_CODE)) >= 0:
            text, held = text[:start], text[start:]
        yield cleared(text) if ESCAPE in text else text
    if held:
        yield cleared(held)
