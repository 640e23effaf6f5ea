import os

import pytest

long = pytest.mark.skipif(not os.environ.get("ALLOT_LONG_TESTS"), reason="takes minutes more; set ALLOT_LONG_TESTS=1")
