"""`play` for an agent that acts by itself: its episodes, live in a window."""

import itertools
import os
import sys
from contextlib import closing

from rl_suite.config.checks import require_same_spaces
from rl_suite.control.loading import StoredAgent
from rl_suite.errors import Refusal
from rl_suite.runtime.evaluation.camera import Camera

SMALLEST_SIDE = 480


def watch(agent: StoredAgent, episodes: int | None) -> None:
    """Until the window is closed, or for so many episodes."""
    instead = "`eval RUN --video FILE.mp4` needs none."
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise Refusal(f"play needs a display, and there is none. {instead}")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        raise Refusal("A window needs pygame: pip install 'rl-suite[video]'.") from None
    try:
        pygame.display.init()
    except pygame.error as error:
        raise Refusal(f"Cannot open a window: {error}. {instead}") from None

    require_same_spaces(agent.env, agent.spec)
    with closing(Camera(agent.env, agent.config, agent.spec)) as camera:
        algorithm, window, clock = agent.algorithm(), None, pygame.time.Clock()
        pygame.display.set_caption(agent.run.path.name + " (simulated)" * agent.env.simulated)
        print("Close the window, or press Esc, to stop.", flush=True)
        turns = itertools.islice(itertools.count(), episodes)
        try:
            for frame in (frame for _ in turns for frame in camera.episode(algorithm)):
                picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
                scale = max(SMALLEST_SIDE // max(frame.shape), 1)
                size = (scale * frame.shape[1], scale * frame.shape[0])
                window = window or pygame.display.set_mode(size)
                window.blit(pygame.transform.scale(picture, window.get_size()), (0, 0))
                pygame.display.flip()
                clock.tick(camera.frames_per_second)
                for event in pygame.event.get():
                    if event.type == pygame.QUIT or getattr(event, "key", 0) == pygame.K_ESCAPE:
                        return
        finally:
            pygame.display.quit()
