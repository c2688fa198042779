"""The example notebook, in a real kernel."""

import base64
import io
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image
from traitlets.config import Config

NOTEBOOK = Path(__file__).parents[2] / "examples/notebook.ipynb"
INTERRUPTED = """
import os, signal
def interrupt(row):  # as Jupyter's button does
    if row["env_steps"] > 2000 and not sent:
        sent.append(os.killpg(0, signal.SIGINT))
sent = []
try:
    rl_suite.train(
        ["wandb.mode=disabled"], env=make_env, total_steps=1e9, run_dir="cut", on_metrics=interrupt
    )
except KeyboardInterrupt:
    print("Saved:", rl_suite.Run("cut").state, *os.listdir("cut/checkpoints"))
"""


@pytest.mark.slow
def test_the_notebook_trains_plots_and_films_and_an_interrupt_saves():
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(INTERRUPTED))
    sockets = {"KernelManager": {"transport": "ipc"}}
    NotebookClient(notebook, timeout=600, config=Config(sockets)).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert re.search(r"\r +\d+%\|.*\| [\d,]+ steps", text), "no progress bar"
    assert int(re.search(r"Mean return: (\d+)", text)[1]) > 400
    assert re.search(r"Saved: interrupted .*step-\d+\.npz", text)
    shown = {kind: data for output in outputs for kind, data in output.get("data", {}).items()}
    plot, film = (
        Image.open(io.BytesIO(base64.b64decode(shown[f"image/{k}"]))) for k in ("png", "gif")
    )
    assert plot.width > 300 and film.n_frames > 20
