import errno
import fcntl
import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from easel import distinct, first_targets, idx_bytes, noise, painting, settings_for
from PIL import ExifTags, Image, TiffImagePlugin

from rl_suite.envs.base import describe_env
from rl_suite.envs.painting import library
from rl_suite.errors import Refusal

GREY = noise(16, 16)
STACK = noise(5, 16, 16)
COLOURS = noise(5, 16, 16, 3)


@pytest.fixture(autouse=True)
def folder():
    Path("art").mkdir()


def read(path="art", **changes):
    """Every target under a path, in order."""
    return library.open_library(settings_for("images", **{"path": path, "size": 16} | changes))


def side(held_out, seed=0):
    options = {"path": "art", "size": 16, "held_out_share": 0.3, "held_out": held_out}
    return distinct(first_targets("images", 100, seed, **options))


def save_noise(numbers, name="{}.png"):
    for number in numbers:
        Image.fromarray(noise(16, 16, seed=number)).save(Path("art", name.format(number)))


def turned(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(np.rot90(GREY)).save(path, exif=exif)


def with_palette(path):
    picture = Image.fromarray(255 - GREY)
    picture.putpalette(np.arange(256)[::-1].repeat(3).tolist())
    picture.save(path)


def as_black_ink(path):
    Image.fromarray(np.dstack([0 * GREY] * 3 + [255 - GREY])).save(path)


def saver(values, mode=None):
    return lambda path: Image.fromarray(values).convert(mode).save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("plain.BMP", saver(GREY, "RGB")),
        ("turned.png", turned),
        ("palette.png", with_palette),
        ("alpha.png", as_black_ink),
        ("deep.png", saver(GREY * np.uint16(257))),
        ("deep.pgm", saver(GREY * np.uint16(257))),
        ("float.tif", saver(GREY / np.float32(255))),
        ("print.tif", saver(GREY, "CMYK")),
    ],
)
@pytest.mark.parametrize("colour", [False, True])
def test_a_picture_reads_the_same_however_it_was_saved(name, save, colour):
    save(Path("art", name))
    (target,) = read(colour=colour).targets
    assert (target == GREY[..., None]).all()
    env = painting("images", 2, path="nowhere", size=16, colour=colour)
    env.fix_target(Path("art", name))
    assert (env.start()["target"] == target).all()


def save_pages(path, stack, **options):
    first, *rest = map(Image.fromarray, stack)
    first.save(path, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_every_page_or_frame_is_a_target(name, caplog):
    save_pages(Path("art", name), STACK, lossless=True)
    assert np.array_equal(read().targets.squeeze(), STACK)
    env = painting("images", path="nowhere", size=16)
    env.fix_target(Path("art", name))
    assert np.array_equal(env.start()["target"].squeeze(), STACK[0])
    assert "the first is painted" in caplog.text


def test_a_dark_page_has_the_range_of_its_file():
    stack = np.stack([GREY % 2, GREY])
    save_pages("art/deep.tif", stack.astype(np.float32))
    assert np.array_equal(read().targets.squeeze(), stack)


def test_previews_are_no_pages():
    save_pages("art/camera.jpg", COLOURS, format="MPO")
    with TiffImagePlugin.AppendingTiffWriter("art/scan.tif", new=True) as file:
        for values, kind in zip(STACK, (1, 0, 4, 2), strict=False):
            Image.fromarray(values).save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert np.array_equal(read().targets[1:].squeeze(), STACK[[1, 3]])


@pytest.mark.parametrize("name", ["cut.tif", "cut.gif", "cut.png"])
def test_a_file_that_is_cut_short_gives_its_first_pages_and_says_so(name):
    save_pages(name, STACK)
    os.truncate(name, os.path.getsize(name) // 2)
    found = read(name)
    assert np.array_equal(found.targets.squeeze(), STACK[:2])
    assert "damaged after page 2" in found.omissions


def test_pictures_are_read_where_the_cache_has_no_flock(monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    save_noise(range(3))
    assert len(side(held_out=False)) + len(side(held_out=True)) == 3


def test_pictures_are_padded_or_cropped_but_never_stretched():
    wide = np.full((80, 160, 3), (200, 0, 0), np.uint8)
    wide[:, :40] = 0
    Image.fromarray(wide).save("art/a.png")
    Image.new("L", (1, 900), 7).save("art/b.png")
    padded, sliver = read(colour=True, background="blue").targets
    assert padded[:, 12].tolist() == [[0, 0, 255]] * 4 + [[200, 0, 0]] * 8 + [[0, 0, 255]] * 4
    assert (sliver[:, 7] == 7).all()
    assert (read(colour=True, fit="crop").targets[0] == (200, 0, 0)).all()


def test_a_fixed_target_can_be_inverted_and_is_refused_if_unreadable():
    as_black_ink("ink.png")
    env = painting("mnist", size=16, path="nowhere")
    env.fix_target("ink.png", invert=True)
    assert np.array_equal(env.start()["target"].squeeze(), 255 - GREY)
    Path("notes.png").write_text("hello")
    for path, reason in (("gone.png", "No such file"), ("notes.png", "not a picture")):
        with pytest.raises(Refusal, match=f"Cannot paint {path}.*{reason}"):
            env.fix_target(path)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (STACK, STACK[..., None]),
        (STACK[..., None].astype(np.int64), STACK[..., None]),
        (np.asfortranarray(STACK / 255), STACK[..., None]),
        (STACK / 127.5 - 1, STACK[..., None]),
        (STACK > 99, (STACK[..., None] > 99) * 255),
        (COLOURS, COLOURS),
        (COLOURS.transpose(0, 3, 1, 2), COLOURS),
        (COLOURS[0], COLOURS[:1]),
    ],
)
def test_arrays_in_their_customary_layouts_and_ranges(array, expected):
    np.savez_compressed("set.npz", labels=np.arange(5), names=["a"], pictures=array)
    np.save("set.npy", array)
    for path in ("set.npz", "set.npy"):
        targets = read(path, colour=True).targets
        assert len(targets) == len(expected)
        assert (targets == expected).all()


def test_idx_files_alone_or_in_a_folder():
    Path("art/a-idx3-ubyte").write_bytes(idx_bytes(STACK[:2]))
    Path("art/b-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(STACK[2:])))
    assert np.array_equal(read("art/b-idx3-ubyte.gz").targets.squeeze(), STACK[2:])
    assert np.array_equal(read().targets.squeeze(), STACK)


def test_what_cannot_be_used_is_counted_in_one_warning(caplog):
    Path("art/more").mkdir()
    Path("art/.thumbnails").mkdir()
    save_noise(range(30), "more/{}.png")
    save_noise([50], ".thumbnails/{}.png")
    Path("art/more/loop").symlink_to("..")
    Path("art/broken link.png").symlink_to("nowhere")
    Path("art/cut.png").write_bytes(Path("art/more/0.png").read_bytes()[:150])
    Path("art/empty.jpg").touch()
    Path("art/notes.txt").write_text("PK is how a zip file starts")
    os.mkfifo("art/pipe")
    Image.new("RGBA", (5, 5)).save("art/clear.png")
    for held_out in (False, True):
        describe_env(settings_for("images", path="art", size=16, held_out=held_out))
    (warning,) = caplog.messages
    assert "Skipped 5 of 36 files" in warning
    assert "cut.png: it is damaged" in warning
    assert "1 of 31 pictures that show nothing" in warning
    assert len(read().targets) == 30


class Trap:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "It is empty"),
        (lambda path: path.parent.rmdir(), "No such file"),
        (lambda path: np.savez(path, x=np.array([Trap()])), "pickles are never loaded"),
        (lambda path: np.savez(path, x=np.ones((5, 784))), r"of \[5, 784\]"),
        (lambda path: np.savez(path, x=STACK - 300.0), "values run from -300"),
        (lambda path: np.savez(path, x=STACK * np.nan), "values run from nan"),
        (lambda path: path.write_bytes(idx_bytes(STACK)[:-1]), "promises 1,280 bytes"),
        (lambda path: path.write_bytes(gzip.compress(idx_bytes(STACK))[:-20]), "damaged"),
    ],
)
def test_an_empty_set_is_refused_with_the_cause(write, message):
    write(Path("art/set"))
    with pytest.raises(Refusal, match=message):
        describe_env(settings_for("images", path="art"))
    assert not Path("unpickled").exists()


def test_the_split_survives_new_files_and_keeps_copies_together():
    save_noise(range(20))
    trained, held_out = side(False), side(True)
    assert (len(trained | held_out), trained & held_out) == (20, set())
    save_noise(range(40), "copy of {}.bmp")
    now_trained, now_held_out = side(False, seed=1), side(True, seed=2)
    assert trained < now_trained
    assert held_out < now_held_out
    assert (len(now_trained | now_held_out), now_trained & now_held_out) == (40, set())


def test_files_are_decoded_once_until_one_changes(monkeypatch):
    save_noise(range(3))
    before, decoded, decode = read().targets, [], library.pictures_in
    monkeypatch.setattr(library, "pictures_in", lambda *a: decoded.append(a) or decode(*a))
    first_targets("images", 8, path="art", size=16)
    assert not decoded
    save_noise([9], "0.png")
    assert np.array_equal(read().targets[0].squeeze(), noise(16, 16, seed=9))
    assert np.array_equal(before[0].squeeze(), GREY)  # a running job keeps what it mapped


def test_a_cache_that_cannot_be_written_is_refused(monkeypatch, tmp_path):
    save_noise([0])
    monkeypatch.setattr(library.platformdirs, "user_cache_path", lambda _: tmp_path / "art/0.png")
    with pytest.raises(Refusal, match="XDG_CACHE_HOME"):
        read()


def test_the_path_is_stored_absolute(tmp_path):
    stored = settings_for("images", path="art/").model_dump()
    assert stored["path"] == str(tmp_path / "art")
    assert settings_for("mnist", path="~/digits").path == str(Path.home() / "digits")
