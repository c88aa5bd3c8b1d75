"""What users have from earlier releases: stores, exports, saved valves, and programs that follow the manual."""

import pytest

pytest.register_assert_rewrite("tests.release.shapes", "tests.release.recorded", "tests.release.commands")
