"""Lets Hydra read a user's folder of configs as editors really save them.

Hydra's own reader misses the `# @package` line behind a byte-order mark, a `---` or a comment.
"""

import json
import re
from pathlib import Path

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from rl_suite.config.spelling import respelled_file
from rl_suite.errors import Refusal
from rl_suite.schemas.expansion import require_few_aliases


class UserSource(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        path = self._file(config_path)
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), errors="replace")  # harmless in a comment
        if not text.strip():
            raise Refusal(f"{path} is empty.")
        text = "\n".join(text.splitlines()) + "\n"
        packages = re.findall(r"^#[ \t]*@package[ \t](.*)", text, re.MULTILINE)
        if any(len(words.split()) != 1 for words in packages):
            raise Refusal(f"In {path}, `# @package` should be followed by one name, as `_global_`.")
        if odd := re.search(r"^[ -]*[\w.]+:\xa0.*", text, re.MULTILINE):
            raise Refusal(f"In {path}, a no-break space follows the colon of {odd[0].strip()!r}.")
        package = packages[-1].strip() if packages else None
        group = config_path.partition("/")[0]
        section = (package or group).replace("_group_", group).removeprefix("_global_")
        try:
            require_few_aliases(text, path)
            config = OmegaConf.create(respelled_file(text, section, path))
        except Refusal:
            raise
        except Exception as error:
            raise Refusal(f"{path} is not valid YAML. {error}") from None
        if group == "experiment" and package is None and set(config) - {"defaults"}:
            raise Refusal(f"The keys of {path} need `# @package _global_` as its first line.")
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        if (path := self._file(config_path)).is_file():
            return True
        stem = path.stem.removesuffix(".yml")
        for other in path.parent.glob("*"):
            if re.fullmatch(rf"{re.escape(stem)}(?i:(\.ya?ml)+(\.txt)?)", other.name):
                raise Refusal(
                    f"Hydra reads only files that end in .yaml, and names them without that. "
                    f"So {other} should be {stem}.yaml, and be chosen as {stem}."
                )
        return False

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        folder = Path(self.path, config_path)
        kinds = {path.stem: ObjectType.CONFIG for path in folder.glob("*.yaml")}
        kinds |= {path.name: ObjectType.GROUP for path in folder.glob("*/")}
        return sorted(name for name, kind in kinds.items() if results_filter in (None, kind))

    def _file(self, config_path: str) -> Path:
        return Path(self.path, f"{config_path.removesuffix('.yaml')}.yaml")
