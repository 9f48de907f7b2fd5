import subprocess
import sys

WITHOUT_THE_EXTRAS = """
import importlib, sys
import gitmem, gitmem.adapters

gitmem.Store
assert not {"anthropic", "langgraph", "langchain_core"} & set(sys.modules)
for name in ("anthropic", "langgraph"):
    sys.modules[name] = None  # as if it were not installed
    try:
        importlib.import_module(f"gitmem.adapters.{name}")
    except ImportError as error:
        print(error)
"""


def test_gitmem_loads_no_framework_and_an_adapter_names_its_extra():
    done = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRAS], capture_output=True, text=True, check=True)

    assert "[anthropic]" in done.stdout
    assert "[langgraph]" in done.stdout
