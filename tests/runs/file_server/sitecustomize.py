"""A stand-in for a shared file system, in each Python process that has this folder on its path.

It logs each call that names a path in the folder `run`. While a file `flaky` exists, every other
call on each path fails as NFS's can. With $FLOCK_ERROR, `flock` gives that error.
"""

import builtins
import collections
import errno
import fcntl
import io
import os

RUN, FLAKY = os.path.abspath("run"), os.path.abspath("flaky")
LOG = os.open("calls", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
counts = collections.Counter()


def served(call):
    def serve(*arguments, **options):
        named = arguments and isinstance(arguments[0], str | os.PathLike)
        path = str(arguments[0]) if named else ""
        if path.startswith(RUN) and not options.get("opener"):
            os.write(LOG, f"{call.__name__} {path}\n".encode())
            counts[path] += 1
            if counts[path] % 2 and os.access(FLAKY, os.F_OK):
                code = errno.ENOENT if counts[path] % 4 == 1 else errno.ESTALE
                raise OSError(code, os.strerror(code), path)
        return call(*arguments, **options)

    return serve


def no_flock(*_):
    code = getattr(errno, os.environ["FLOCK_ERROR"])
    raise OSError(code, os.strerror(code))


for name in ("open", "stat", "lstat", "listdir", "scandir", "replace", "unlink", "mkdir"):
    setattr(os, name, served(getattr(os, name)))
io.open = builtins.open = served(io.open)
if "FLOCK_ERROR" in os.environ:
    fcntl.flock = no_flock
