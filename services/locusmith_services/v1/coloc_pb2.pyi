from locusmith_services.v1 import finemap_pb2 as _finemap_pb2
from locusmith_services.v1 import inline_pb2 as _inline_pb2
from locusmith_services.v1 import store_pb2 as _store_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ColocSettings(_message.Message):
    __slots__ = ("p1", "p2", "p12", "coloc_window")
    P1_FIELD_NUMBER: _ClassVar[int]
    P2_FIELD_NUMBER: _ClassVar[int]
    P12_FIELD_NUMBER: _ClassVar[int]
    COLOC_WINDOW_FIELD_NUMBER: _ClassVar[int]
    p1: float
    p2: float
    p12: float
    coloc_window: int
    def __init__(self, p1: _Optional[float] = ..., p2: _Optional[float] = ..., p12: _Optional[float] = ..., coloc_window: _Optional[int] = ...) -> None: ...

class ColocJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "finemap_key", "other_finemap_keys", "study_keys", "settings", "genes_key")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    FINEMAP_KEY_FIELD_NUMBER: _ClassVar[int]
    OTHER_FINEMAP_KEYS_FIELD_NUMBER: _ClassVar[int]
    STUDY_KEYS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    GENES_KEY_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    finemap_key: str
    other_finemap_keys: _containers.RepeatedScalarFieldContainer[str]
    study_keys: _containers.RepeatedScalarFieldContainer[str]
    settings: ColocSettings
    genes_key: str
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., finemap_key: _Optional[str] = ..., other_finemap_keys: _Optional[_Iterable[str]] = ..., study_keys: _Optional[_Iterable[str]] = ..., settings: _Optional[_Union[ColocSettings, _Mapping]] = ..., genes_key: _Optional[str] = ...) -> None: ...

class ColocBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[ColocJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[ColocJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class ColocBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class TwasJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "study_key", "weights_keys", "panel_key", "genes_key", "finemap_keys")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    STUDY_KEY_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_KEYS_FIELD_NUMBER: _ClassVar[int]
    PANEL_KEY_FIELD_NUMBER: _ClassVar[int]
    GENES_KEY_FIELD_NUMBER: _ClassVar[int]
    FINEMAP_KEYS_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    study_key: str
    weights_keys: _containers.RepeatedScalarFieldContainer[str]
    panel_key: str
    genes_key: str
    finemap_keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., study_key: _Optional[str] = ..., weights_keys: _Optional[_Iterable[str]] = ..., panel_key: _Optional[str] = ..., genes_key: _Optional[str] = ..., finemap_keys: _Optional[_Iterable[str]] = ...) -> None: ...

class TwasBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[TwasJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[TwasJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class TwasBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class ColocPairRequest(_message.Message):
    __slots__ = ("study", "other", "panel", "finemap_settings", "settings")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    OTHER_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    FINEMAP_SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    study: _inline_pb2.Study
    other: _inline_pb2.Study
    panel: _inline_pb2.Panel
    finemap_settings: _finemap_pb2.FinemapSettings
    settings: ColocSettings
    def __init__(self, study: _Optional[_Union[_inline_pb2.Study, _Mapping]] = ..., other: _Optional[_Union[_inline_pb2.Study, _Mapping]] = ..., panel: _Optional[_Union[_inline_pb2.Panel, _Mapping]] = ..., finemap_settings: _Optional[_Union[_finemap_pb2.FinemapSettings, _Mapping]] = ..., settings: _Optional[_Union[ColocSettings, _Mapping]] = ...) -> None: ...

class ColocPairResponse(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[_inline_pb2.Table]
    def __init__(self, tables: _Optional[_Iterable[_Union[_inline_pb2.Table, _Mapping]]] = ...) -> None: ...
