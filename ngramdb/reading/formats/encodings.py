"""Find the encoding that an HTML or XML document names for itself."""

import re

import webencodings

from ngramdb.reading.formats.html import parse

_XML_DECLARATION = re.compile(rb"""\s*<\?xml\s[^<>]*?encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_BODY = re.compile(rb"<body[\s>]|\Z", re.IGNORECASE)


def declared_encoding(first_bytes: bytes, is_html: bool) -> str | None:
    """The codec's name in Python. A label is understood as browsers do, so `iso-8859-1` is Windows' Western one."""
    label = declaration[1].decode() if (declaration := _XML_DECLARATION.match(first_bytes)) else ""
    if is_html:
        head = _BODY.split(first_bytes, 1)[0].decode("latin-1")
        for meta in reversed(parse(head).css("meta[charset], meta[http-equiv=content-type i][content]")):
            in_content = _CHARSET.search(meta.attributes.get("content") or "")
            label = meta.attributes.get("charset") or (in_content[1] if in_content else label)
    encoding = webencodings.lookup(label)
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says. Python lacks the other two.
    if not encoding or encoding.name.startswith(("utf-16", "replacement", "x-user-defined")):
        return None
    return "gb18030" if encoding.name == "gbk" else encoding.codec_info.name  # browsers decode those two alike
