"""A worker in a child process, which a test may deprive of root's rights or of room on the disk."""

import os
import resource
from multiprocessing.managers import BaseManager

from tests.production.support import PATIENT_MS, said, settle
from tests.support.functions import Worker

NOBODY_UID = 65534


class Confined:
    def load(self, path):
        os.environ["LESSONBOOK_DATABASE_URL"] = str(path)
        self.worker = Worker()
        self.worker.set_valves(time_budget_ms=PATIENT_MS)

    def close_store(self):
        self.worker.close_store()

    def drop_root(self):
        """File modes do not bind root. Python's own files may be out of reach afterwards, so do some work first."""
        if os.geteuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY_UID)
            os.setuid(NOBODY_UID)

    def limit_file_size(self, size):
        """No file may grow past `size` bytes, as on a full disk. None lifts the limit."""
        hard = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        resource.setrlimit(resource.RLIMIT_FSIZE, (hard if size is None else size, hard))

    def ask(self, prompt):
        text = self.worker.ask(prompt).text
        settle(self.worker)
        return text

    def teach(self, prompt, lesson):
        events = self.worker.teach(prompt, lesson)
        settle(self.worker)
        return said(events)


class Child(BaseManager):
    """`child.Confined()` is a proxy for a Confined in the child."""


Child.register("Confined", Confined)
