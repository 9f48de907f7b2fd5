from pathlib import Path

import pytest
from fuzz.targets import TARGETS

CASES = sorted(Path(__file__).parent.glob("cases/*/*"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_what_the_fuzzer_starts_from_and_what_it_has_found(case):
    TARGETS[case.parent.name](case.read_bytes())
