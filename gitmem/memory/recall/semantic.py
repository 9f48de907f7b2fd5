"""Closeness in meaning, from a local ONNX embedding model. Needs the `semantic` extra.

Entries are embedded when a recall first needs them, never during a write, and the vectors live in the cache.
"""

import os
import re
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.model.facts import FactState
from gitmem.model.text import count, quote, shorten
from gitmem.store.scope import Scope

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MODEL_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
_ONE_LANGUAGE_TOKENS = 60_000
_SAVE_EVERY = 200
_MOST_IN_A_HURRY = 20_000  # entries, whose vectors are all read


class Unavailable(GitmemError):
    """Recall goes on without the model."""


class Meaning:
    def __init__(self, name: str, downloads: bool) -> None:
        import onnxruntime
        import tokenizers

        self.name = name
        self._tokenizer = tokenizers.Tokenizer.from_file(_find(name, ["tokenizer.json"], downloads)).compile()
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            _find(name, _MODEL_FILES, downloads), providers=["CPUExecutionProvider"]
        )
        self.embed("")  # a model of another kind fails now, not in the middle of a recall

    def embed(self, text: str) -> "NDArray[np.float32]":
        """Return one text's vector. Texts are never batched: in a quantised model they would affect each other."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {wanted.name: inputs[wanted.name] for wanted in self._session.get_inputs()})
        vector = np.atleast_2d(output[0][0]).mean(axis=0)
        return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)

    def knows(self, text: str) -> bool:
        """Say whether the model reads the text's script. To a model of one language, other scripts all look alike."""
        multilingual = self._tokenizer.get_vocab_size() > _ONE_LANGUAGE_TOKENS
        return multilingual or 2 * len(re.findall("[a-zA-Z]", text)) > sum(map(str.isalpha, text))

    def closeness(
        self, views: Sequence[View], text: str, named: set[str], states: Collection[FactState]
    ) -> dict[str, float]:
        """Return each entry's cosine with the query, less the `named` entities, which would outweigh what it asks."""
        import numpy as np

        rest = text
        for name in sorted(named):
            rest = re.sub(rf"\b{re.escape(name)}\b", "", rest, flags=re.IGNORECASE)
        query = self.embed(rest if re.search(r"\w", rest) else text)
        rows = [row for view in views for row in view.search.vectors(self.name, states)]
        matrix = np.frombuffer(b"".join(vector for _, vector in rows), np.float32).reshape(len(rows), len(query))
        return dict(zip((key for key, _ in rows), (matrix @ query).round(4).tolist(), strict=True))


def prepare(
    scopes: Sequence[Scope], model: str, patience: float | None, is_hurried: bool
) -> tuple[Meaning, dict[str, bytes]]:
    """Load the model, and embed the entries that lack a vector. Return the model and the new vectors."""
    deadline = None if patience is None else time.monotonic() + patience
    if not is_hurried:
        meaning = _load(model, downloads=True)
    elif sum(scope.read(lambda view: view.search.total()) for scope in scopes) > _MOST_IN_A_HURRY:
        raise Unavailable("The scopes are too large to compare in the time.", "")
    else:
        loaded: list[Meaning | Unavailable] = []
        loader = threading.Thread(target=lambda: loaded.append(_load(model, downloads=False)), daemon=True)
        loader.start()
        loader.join(patience)
        meaning = loaded[0] if loaded else Unavailable("The model was not loaded in time.", "")
    if isinstance(meaning, Unavailable):
        raise Unavailable(meaning.cause, meaning.hint)
    return meaning, {key: vector for scope in scopes for key, vector in _embed_new(scope, meaning, deadline).items()}


def _embed_new(scope: Scope, meaning: Meaning, deadline: float | None) -> dict[str, bytes]:
    """Embed what lacks a vector. Vectors are saved along the way, unless another process has a transaction open."""
    model = meaning.name
    waiting = scope.read(lambda view: view.search.unembedded(model))
    vectors: dict[str, bytes] = {}
    unsaved: dict[str, bytes] = {}
    for number, entry in enumerate(scope.store.progress(waiting, "Embedding"), 1):
        is_about = entry.name_terms and entry.entity not in entry.text  # "Refunds: Customers can ask for one"
        text = f"{entry.entity}: {entry.text}" if is_about else entry.text
        vectors[entry.id] = unsaved[entry.id] = meaning.embed(text).tobytes()
        late = deadline is not None and time.monotonic() >= deadline and number < len(waiting)
        if late or len(unsaved) == _SAVE_EVERY:
            scope.read(lambda view: view.search.add_vectors(model, unsaved), keep=True)
            unsaved.clear()
        if late:
            raise Unavailable(
                f"The model has yet to read {count(len(waiting) - number, 'memory')}.",
                "Each recall reads more, and `gitmem recall` in a shell reads them all.",
            )
    return vectors


@cache
def _load(name: str, downloads: bool) -> Meaning | Unavailable:
    """Load a model once. A failure is remembered too, so that a server does not wait on the network at every recall."""
    try:
        return Meaning(name, downloads)
    except ImportError as error:
        return Unavailable(
            f"The setting recall.model needs {error.name}.", 'Install gitmem from its clone as ".[semantic]".'
        )
    except Exception as error:  # the hub, the tokenizer and the runtime share no error type
        detail = shorten(" ".join(str(error).split()), 200)
        return Unavailable(
            f"The model {quote(name)} cannot be loaded ({detail}).", "Check `gitmem config get recall.model`."
        )


def _find(name: str, files: Collection[str], downloads: bool) -> str:
    """Return the path of the first of `files` that the model has. The hub is asked only if none is on this machine."""
    if os.path.isabs(folder := os.path.expanduser(name)):
        for file in files:
            if os.path.isfile(path := os.path.join(folder, file)):
                return path
    else:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        for file in files:
            if isinstance(cached := try_to_load_from_cache(name, file), str):
                return cached
        if downloads:
            for file in files:
                with suppress(RemoteEntryNotFoundError):  # the model may have the next file
                    return hf_hub_download(name, file)
    raise FileNotFoundError(f"it has no {list(files)[-1]}")
