import itertools
import threading
from contextlib import closing

import browser as browsers
import pytest

from gitmem.memory import graph
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.store import Store
from gitmem.store.write.options import WriteOptions


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    if missing := browsers.missing():
        pytest.skip(f"{' and '.join(missing)} not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        browser = browsers.Browser(tmp_path_factory.mktemp("browser"))
    with closing(browser):
        yield browser


@pytest.fixture
def ui(listen):
    started = listen("ui", "--no-open")
    started.token = started.url.partition("token=")[2]
    return started


@pytest.fixture
def url(ui):
    return ui.url


@pytest.fixture
def page(started, url):
    started.complaints()
    started.resize(1280, 800)
    yield started
    complaints = started.complaints()
    started.driver.get("about:blank")
    assert complaints == []


@pytest.fixture
def busy(store):
    """An agent that writes to the entity "Log" in the main scope all through the test, and must lose nothing."""
    done, written, options = threading.Event(), [], WriteOptions(Actor("busy", is_agent=True))

    def write(scope):
        for number in itertools.takewhile(lambda _: not done.wait(0.3), itertools.count()):
            graph.add_observations(scope, options, [("Log", [f"Entry {number}"])])
            written.append(f"Entry {number}")

    with Store(store.root) as own:
        graph.create_entities(own.scope(), options, [Node("Log", "log", [])])
        (thread := threading.Thread(target=write, args=[own.scope()])).start()
        yield
        done.set()
        thread.join()
        assert graph.get(own.scope(), "Log").observations == written != []
