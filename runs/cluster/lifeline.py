"""Making a process end with its parent, even if the parent is killed and cannot say so."""

import os
import signal
import threading


def hold(descriptor: int) -> None:
    """Die as soon as the other end of this pipe closes. Only the parent may have that end."""

    def watch() -> None:
        os.read(descriptor, 1)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, name="lifeline", daemon=True).start()
