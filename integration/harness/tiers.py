import os

import pytest

IS_LONG = bool(os.environ.get("ALLOT_LONG_TESTS"))
WHY_NOT = "takes minutes more; set ALLOT_LONG_TESTS=1"

long = pytest.mark.skipif(not IS_LONG, reason=WHY_NOT)
