"""Answering the page's questions, each with the function of its name.

A list comes with 30 items or so, and says if there are more. The page then asks again with a greater `most`.
"""

from collections.abc import Callable

from gitmem.web.request import PageRequest
from gitmem.web.views.agent import agent, told
from gitmem.web.views.entity import entity, note
from gitmem.web.views.finding import deleted, names, neighbourhood, search, types
from gitmem.web.views.frame import overview, pulse
from gitmem.web.views.history import commit, timeline
from gitmem.web.views.review import gone, inbox

_ALL = (
    pulse,
    overview,
    timeline,
    commit,
    entity,
    note,
    inbox,
    gone,
    search,
    types,
    deleted,
    names,
    neighbourhood,
    agent,
    told,
)
VIEWS: dict[str, Callable[[PageRequest], object]] = {view.__name__: view for view in _ALL}
