"""Lets Hydra read a user's folder of configs as editors really save them.

Hydra's own reader misses the `# @package` line behind a byte-order mark, a `---` or a comment.
"""

import math
import re
from pathlib import Path
from typing import Any

import charset_normalizer
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from rl_suite.errors import Refusal
from rl_suite.schemas.expansion import require_few_aliases

ENCODINGS = ["utf_16", "utf_8", "cp1252", "cp437"]
"""The first that fits is taken, since a config has too few words to guess from. The last fits any
bytes, so that a comment in some other encoding does no harm."""


class UserSource(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "user"

    def load_config(self, config_path: str) -> ConfigResult:
        path = self._file(config_path)
        readings = charset_normalizer.from_bytes(
            path.read_bytes(),
            cp_isolation=ENCODINGS,
            threshold=math.inf,
            preemptive_behaviour=False,
        )
        text = str(min(readings, key=lambda reading: ENCODINGS.index(reading.encoding)))
        if not text.strip():
            raise Refusal(f"{path} is empty.")
        text = "\n".join(text.splitlines()) + "\n"
        packages = re.findall(r"^#[ \t]*@package[ \t](.*)", text, re.MULTILINE)
        if any(len(words.split()) != 1 for words in packages):
            raise Refusal(f"In {path}, `# @package` should be followed by one name, as `_global_`.")
        if odd := re.search(r"^[ -]*[\w.]+:\xa0.*", text, re.MULTILINE):
            raise Refusal(f"In {path}, a no-break space follows the colon of {odd[0].strip()!r}.")
        try:
            require_few_aliases(text, path)
            config = OmegaConf.create(text)
        except Refusal:
            raise
        except Exception as error:
            raise Refusal(f"{path} is not valid YAML. {error}") from None
        header = {"package": packages[-1].strip() if packages else None}
        return ConfigResult(self.provider, self.full_path(), config, header)

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file()

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        folder = Path(self.path, config_path)
        kinds = {path.stem: ObjectType.CONFIG for path in folder.glob("*.yaml")}
        kinds |= {path.name: ObjectType.GROUP for path in folder.glob("*/")}
        return sorted(name for name, kind in kinds.items() if results_filter in (None, kind))

    def _file(self, config_path: str) -> Path:
        return Path(self.path, f"{config_path.removesuffix('.yaml')}.yaml")


class ReleasedTuning(UserSource):
    """Answers for the tuning files of release 3c4bc95, which a user's own may include.

    They are empty. To include `ppo_hopper` is to ask for PPO's tuning, and for Hopper's.
    """

    PATHS = re.compile(
        r"tuning/(?:env|network|both)/(a3c|ppo|impala|feudal|ddpg|td3|sac|td_leaf)_"
        r"(atari|pong|breakout|mspacman|continuous|cartpole|(?:inverted_)?pendulum|reacher|hopper"
        r"|half_cheetah|sc2(?:_sim)?|tictactoe|auto|general|mlp)(?:_atari_net)?(?:\.yaml)?"
    )

    @staticmethod
    def scheme() -> str:
        return "released"

    def meaning(self, config_path: str) -> tuple[str, set[str]]:
        """The algorithm, and the traits of the task."""
        algo, name = next(self.PATHS.finditer(config_path)).groups()
        if name in ("pong", "breakout", "mspacman"):
            return algo, {"atari"}
        if name in ("pendulum", "inverted_pendulum", "reacher", "hopper", "half_cheetah"):
            return algo, {name, "continuous"}
        return algo, {name, *("classic_control", "discrete") * (name == "cartpole")}

    def load_config(self, config_path: str) -> ConfigResult:
        empty = OmegaConf.create()
        return ConfigResult(self.provider, self.full_path(), empty, {"package": "_global_"})

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return False

    def is_config(self, config_path: str) -> bool:
        return bool(self.PATHS.fullmatch(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return []


def addresses_of(*places: Path | str) -> list[str]:
    """Where Hydra looks after the suite's own configs. A place is a folder, or as `pkg://...`."""
    for source in (UserSource, ReleasedTuning):
        Plugins.instance().register(source)
    addresses = [f"{UserSource.scheme()}://{p}" if isinstance(p, Path) else p for p in places]
    return [*addresses, f"{ReleasedTuning.scheme()}://tuning"] if places else []


def search_path_override(addresses: list[str]) -> str:
    quoted = (QuotedString(address, Quote.single).with_quotes() for address in addresses)
    return f"hydra.searchpath=[{','.join(quoted)}]"


def sources_at(addresses: list[str]) -> list[ConfigSource]:
    kinds: list[Any] = Plugins.instance().discover(ConfigSource) if addresses else []
    by_scheme = {kind.scheme(): kind for kind in kinds}
    return [by_scheme[address.partition("://")[0]]("user", address) for address in addresses]
