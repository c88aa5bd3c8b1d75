"""What each release promised. These tests pass unchanged in every later release: add to them, never edit them.

They use public names only, and ask for "at least this", so an addition passes and a removal or a change fails.
"""

import pytest

pytest.register_assert_rewrite("tests.release.shapes", "tests.release.recorded", "tests.release.commands")
