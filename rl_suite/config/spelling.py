"""Values that YAML or Hydra would silently read as something else than their writer meant.

One set of rules serves users' files and the command line. A value in quotes is left alone.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from rl_suite.errors import Refusal

PATHS_AND_NAMES = (
    r"run_dir|init_from|env\.(positions|path|map)|eval\.(opponent|epd)"
    r"|hydra\.sweep\.dir|wandb\.(project|entity|group|name)"
)
_TEXT = re.compile(
    rf"(eval\.)?({PATHS_AND_NAMES}|env\.(id|game|log_info|background|mypaint_preset)"
    r"|wandb\.tags|cluster\.interface|hydra\.(sweep\.subdir|job\.(name|env_set\..*)))"
)
_UNTYPED = re.compile(r"(eval\.)?env\.(kwargs|wrappers)\b.*")
"""No schema says whether these are text, numbers or flags."""

_FLAGS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_NUMERIC = re.compile(r"[-+.\d][\w.:+-]*")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d\d0|(\.\d{3}){2,})")
_OTHER_BASE = re.compile(r"[-+]?(0[\d_]+|\d[\d_]*(:[0-5]?\d)+(\.\d*)?)")
"""To YAML, 0300 is octal and 1:30 is in base 60."""
_WITH_COMMAS = re.compile(r"[-+]?\d[\d.]*(,\d+)+(\.\d+)?")
_BARE_FRACTION = re.compile(r"([-+]?)(\.\d+([eE][-+]?\d+)?)")


def respelled(key: str, text: str) -> str:
    """An unquoted value, written so that YAML and Hydra both read what was meant."""
    word = text.lower()
    if _TEXT.fullmatch(key):
        if word in ("none", "null"):
            return "null"
        is_misread = word in (*_FLAGS, "true", "false", "inf", "nan") or _NUMERIC.fullmatch(text)
        return f"'{text}'" if is_misread else text
    if text == "None":
        return "null"
    if _THOUSANDS.fullmatch(text):
        fraction = (
            f", or {float(text):g} if that is a decimal point" if text.count(".") == 1 else ""
        )
        raise Refusal(
            f"{key} is {text}, which is ambiguous. Write {text.replace('.', '')}{fraction}."
        )
    if _UNTYPED.fullmatch(key):
        if word in _FLAGS or _OTHER_BASE.fullmatch(text) or _WITH_COMMAS.fullmatch(text):
            plain = _FLAGS.get(word, "a plain number, such as 300 or 0.5")
            raise Refusal(
                f"{key} is {text}, which is ambiguous. Write {plain}, or \"'{text}'\" on the "
                f"command line and '{text}' in a file if it is text."
            )
    elif _OTHER_BASE.fullmatch(text):
        return f"'{text}'"  # which its schema reads as a decimal number, or keeps, or refuses
    if fraction_alone := _BARE_FRACTION.fullmatch(text):  # YAML takes -.5 for text
        return f"{fraction_alone[1]}0{fraction_alone[2]}"
    return _FLAGS.get(word, text)


def respelled_file(text: str, package: str, path: Path) -> str:
    """The same for each value of a YAML file, whose keys lie under `package`."""
    values: dict[yaml.ScalarNode, str] = {}
    for key, node in _values(yaml.compose(text, yaml.SafeLoader), package):
        values.setdefault(node, key)  # an alias is read as its anchor is
    for node, key in sorted(values.items(), key=lambda pair: -pair[0].end_mark.index):
        where, end = f"{path}, line {node.start_mark.line + 1}", node.end_mark.index
        if "\N{REPLACEMENT CHARACTER}" in node.value:
            raise Refusal(f"In {where}, {key} is not UTF-8. Save the file in that encoding.")
        written = text[node.start_mark.index : end]
        if node.style is None and written.endswith(node.value) and "!" not in written:
            try:
                text = text[: end - len(node.value)] + respelled(key, node.value) + text[end:]
            except Refusal as refusal:
                raise Refusal(f"In {where}, {refusal}") from None
    return text


def _values(node: yaml.Node | None, key: str) -> Iterator[tuple[str, yaml.ScalarNode]]:
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            yield from _values(value, f"{key}.{name.value}".lstrip("."))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _values(item, key)
    elif isinstance(node, yaml.ScalarNode):
        yield key, node
