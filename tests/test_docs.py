import re
import shlex
from pathlib import Path

import pytest

from rl_suite.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?:python -m rl_suite|launch/run) ([^`|#\n]+)")
NEEDS_USERS_FILES = ("RUN", "maze", "my_conf", "outputs/first", "sketches", "Mine.SC2Map")
COMMANDS = sorted(
    {
        command.strip()
        for page in PAGES
        for command in COMMAND.findall(page.read_text())
        if not any(word in command for word in (*NEEDS_USERS_FILES, "--help"))
    }
)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_training_command_is_accepted(command, stand_in_starcraft):
    assert main([*shlex.split(command), "dry_run=true"]) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
