"""Runs a Python launch file for wavebench: `runner.py SCRIPT`, beside a copy of the package.

The defines come as a line of JSON on standard input, and the answer goes to standard output.
"""

from __future__ import annotations

import json
import os
import runpy
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, TextIO

FOLDER = Path(__file__).resolve().parent


def is_users(path: str) -> bool:
    """Whether a file is the user's own, and not Python's, a package's or the system's."""
    others = (sys.base_prefix + "/lib/", f"{FOLDER}/", "/proc/", "/sys/", "/dev/", "/etc/", "/usr/")
    is_packaged = "/site-packages/" in path or "/dist-packages/" in path or path.endswith(".pyc")
    return not is_packaged and not path.startswith(others) and os.path.isfile(path)


def take_streams() -> tuple[dict[str, str], TextIO]:
    """Keeps the conversation with wavebench from the script, and ends with that conversation."""
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    printed = os.open(FOLDER / "printed", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    given = json.loads(questions.readline())

    def end_with_wavebench() -> None:
        os.read(questions.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_wavebench, daemon=True).start()
    return given, answers


def describe(error: BaseException) -> dict[str, Any]:
    """An exception, with the user's lines that led to it, the innermost first."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    places = [(os.path.abspath(it.filename), it.lineno or 0) for it in frames]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places.insert(0, (os.path.abspath(error.filename), error.lineno or 0))
        text = error.msg
    message = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return {"message": message, "places": [it for it in places if is_users(it[0])][:8]}


def main() -> None:
    given, answers = take_streams()
    script = Path(sys.argv[1])
    opened = {str(script)}

    def note_open(event: str, details: tuple[Any, ...]) -> None:
        is_read = event == "open" and details[2] & os.O_ACCMODE == os.O_RDONLY
        if is_read and not isinstance(details[0], int):
            opened.add(os.path.abspath(os.fsdecode(details[0])))
        elif event == "open" and not isinstance(details[0], int):
            written.add(os.path.abspath(os.fsdecode(details[0])))

    written: set[str] = set()
    answer: dict[str, Any] = {}
    declared = None
    try:
        from wavebench import _script

        declared = _script.running = _script.Declared(script, FOLDER, given)
        sys.path.insert(1, str(script.parent))
        sys.argv = [str(script)]
        sys.addaudithook(note_open)
        runpy.run_path(str(script), run_name="__main__")
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            answer["exception"] = describe(error)
    # A module may have been read from its compiled copy. What the script writes is no input.
    opened.update(
        str(getattr(it, "__dict__", {}).get("__file__")) for it in list(sys.modules.values())
    )
    answer["files"] = sorted(path for path in opened - written if is_users(path))
    if declared:
        launches = [(line, json.dumps(it, ensure_ascii=False)) for line, it in declared.launches]
        answer.update(read=sorted(declared.read), symbols=declared.symbols, launches=launches)
    sys.stdout.flush()
    sys.stderr.flush()
    answers.write(json.dumps(answer) + "\n")
    answers.close()


if __name__ == "__main__":
    main()
