"""Events and snapshots as MessagePack, to the last bit."""

from typing import Any

import numpy as np
from msgspec import msgpack
from pydantic import BaseModel

from ...core.engine import EngineState
from ...core.events import Event
from ...core.table import Table
from .format_1 import positions_in

RECORDING_FORMAT = 2
FLOATS = 1  # the extension code of a one-dimensional float64 array
MATRIX = 2  # of a two-dimensional one, which begins with its shape


def _encode_other(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return msgpack.Ext(FLOATS, value.astype("<f8", copy=False).tobytes())
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return msgpack.Ext(MATRIX, np.append(value.shape, value).astype("<f8").tobytes())
    if isinstance(value, Table):
        return value.as_lists()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, np.generic):
        return value.item()
    raise NotImplementedError(type(value))


def _decode_other(kind: Any, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    return kind.from_lists(value) if issubclass(kind, Table) else kind.model_validate(value)


def _decode_floats(code: int, data: memoryview) -> Any:
    values = np.frombuffer(data, "<f8").copy()
    return values[2:].reshape(values[:2].astype(int)) if code == MATRIX else values


encode = msgpack.Encoder(enc_hook=_encode_other).encode
decode_event = msgpack.Decoder(Event, dec_hook=_decode_other, ext_hook=_decode_floats).decode


def decode_snapshot(stored: bytes, format_: int = RECORDING_FORMAT) -> EngineState:
    state = msgpack.decode(
        stored, type=EngineState, dec_hook=_decode_other, ext_hook=_decode_floats
    )
    if format_ == 1:
        state.positions = positions_in(msgpack.decode(stored))
    return state
