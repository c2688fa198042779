"""Lets Hydra read a user's folder of configs as editors really save them.

Hydra's own reader misses the `# @package` line behind a byte-order mark, a `---` or a comment.
"""

import codecs
import re
from pathlib import Path

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from rl_suite.errors import Refusal


class UserSource(FileConfigSource):
    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        lines = _decode(path.read_bytes()).splitlines()
        if not any(line.strip() for line in lines):
            raise Refusal(f"{path} is empty.")
        directives = (line for line in lines if re.match(r"#\s*@package\s", line))
        try:
            header = self._get_header_dict("\n".join(directives))
            config = OmegaConf.create("\n".join(lines) + "\n")
        except Exception as error:
            raise Refusal(f"{path} is not valid YAML. {error}") from None
        return ConfigResult(self.provider, f"{self.scheme()}://{self.path}", config, header)


def search_path_override(folder: Path) -> str:
    """The override that adds `folder` to the places where Hydra looks."""
    Plugins.instance().register(UserSource)
    location = QuotedString(f"{UserSource.scheme()}://{folder}", Quote.single)
    return f"hydra.searchpath=[{location.with_quotes()}]"


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")
