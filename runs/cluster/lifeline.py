"""Making a process end with its parent, even if the parent is killed and cannot say so."""

import os
import signal
import threading


class Lifeline:
    """A pipe that a parent makes before it forks. Only the parent keeps the writing end."""

    def __init__(self) -> None:
        self._reading, self._writing = os.pipe()

    def hold(self) -> None:
        """Call this in a child. The child is killed as soon as the parent ends or calls `cut`."""
        self.cut()
        threading.Thread(target=self._watch, name="lifeline", daemon=True).start()

    def cut(self) -> None:
        if self._writing >= 0:
            os.close(self._writing)
            self._writing = -1

    def _watch(self) -> None:
        os.read(self._reading, 1)
        os.kill(os.getpid(), signal.SIGKILL)
