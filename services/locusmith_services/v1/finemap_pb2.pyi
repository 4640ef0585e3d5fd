from locusmith_services.v1 import inline_pb2 as _inline_pb2
from locusmith_services.v1 import store_pb2 as _store_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FinemapSettings(_message.Message):
    __slots__ = ("in_sample_ld", "max_signals", "method")
    IN_SAMPLE_LD_FIELD_NUMBER: _ClassVar[int]
    MAX_SIGNALS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    in_sample_ld: bool
    max_signals: int
    method: str
    def __init__(self, in_sample_ld: _Optional[bool] = ..., max_signals: _Optional[int] = ..., method: _Optional[str] = ...) -> None: ...

class FinemapJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "study_key", "panel_key", "settings", "prior_weights_key", "attempt")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    STUDY_KEY_FIELD_NUMBER: _ClassVar[int]
    PANEL_KEY_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_WEIGHTS_KEY_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    study_key: str
    panel_key: str
    settings: FinemapSettings
    prior_weights_key: str
    attempt: int
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., study_key: _Optional[str] = ..., panel_key: _Optional[str] = ..., settings: _Optional[_Union[FinemapSettings, _Mapping]] = ..., prior_weights_key: _Optional[str] = ..., attempt: _Optional[int] = ...) -> None: ...

class FinemapBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[FinemapJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[FinemapJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class FinemapBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class FinemapLocusRequest(_message.Message):
    __slots__ = ("study", "panel", "settings")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    study: _inline_pb2.Study
    panel: _inline_pb2.Panel
    settings: FinemapSettings
    def __init__(self, study: _Optional[_Union[_inline_pb2.Study, _Mapping]] = ..., panel: _Optional[_Union[_inline_pb2.Panel, _Mapping]] = ..., settings: _Optional[_Union[FinemapSettings, _Mapping]] = ...) -> None: ...

class FinemapLocusResponse(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[_inline_pb2.Table]
    def __init__(self, tables: _Optional[_Iterable[_Union[_inline_pb2.Table, _Mapping]]] = ...) -> None: ...
