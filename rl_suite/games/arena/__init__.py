"""Where a board-game agent meets others: matches, test suites, people and chess GUIs."""
