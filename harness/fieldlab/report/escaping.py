"""Names and logs come from variants. These keep them text in each format that we write."""

import re

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the \\ that ends a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
}
# An underscore inside a word is no emphasis.
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])")
# GitHub links these even when they are escaped.
_MARKDOWN_AUTOLINK = re.compile(r"@|:(?=//)|(?<=www)\.", re.IGNORECASE)
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def markdown(text: str) -> str:
    escaped = _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", one_line(text))
    return _MARKDOWN_AUTOLINK.sub("\\g<0>\u200b", escaped)


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in one_line(text)))


def spreadsheet(text: str) -> str:
    """An apostrophe stops a cell from being read as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r") else text


def xml(text: str) -> str:
    """Replaces what XML 1.0 cannot hold even when escaped."""
    return _NOT_XML.sub("\ufffd", text)
