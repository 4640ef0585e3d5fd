from locusmith_services.v1 import inline_pb2 as _inline_pb2
from locusmith_services.v1 import store_pb2 as _store_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GeneTestSettings(_message.Message):
    __slots__ = ("upstream", "downstream")
    UPSTREAM_FIELD_NUMBER: _ClassVar[int]
    DOWNSTREAM_FIELD_NUMBER: _ClassVar[int]
    upstream: int
    downstream: int
    def __init__(self, upstream: _Optional[int] = ..., downstream: _Optional[int] = ...) -> None: ...

class GeneTestJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "study_key", "panel_key", "genes_key", "settings", "gene_ld_key")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    STUDY_KEY_FIELD_NUMBER: _ClassVar[int]
    PANEL_KEY_FIELD_NUMBER: _ClassVar[int]
    GENES_KEY_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    GENE_LD_KEY_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    study_key: str
    panel_key: str
    genes_key: str
    settings: GeneTestSettings
    gene_ld_key: str
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., study_key: _Optional[str] = ..., panel_key: _Optional[str] = ..., genes_key: _Optional[str] = ..., settings: _Optional[_Union[GeneTestSettings, _Mapping]] = ..., gene_ld_key: _Optional[str] = ...) -> None: ...

class PopsSettings(_message.Message):
    __slots__ = ("pops_fit", "pops_p", "pops_penalty")
    POPS_FIT_FIELD_NUMBER: _ClassVar[int]
    POPS_P_FIELD_NUMBER: _ClassVar[int]
    POPS_PENALTY_FIELD_NUMBER: _ClassVar[int]
    pops_fit: str
    pops_p: float
    pops_penalty: float
    def __init__(self, pops_fit: _Optional[str] = ..., pops_p: _Optional[float] = ..., pops_penalty: _Optional[float] = ...) -> None: ...

class PopsJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "gene_test_keys", "gene_ld_keys", "genes_key", "source_keys", "chunk_keys", "controls", "settings")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    GENE_TEST_KEYS_FIELD_NUMBER: _ClassVar[int]
    GENE_LD_KEYS_FIELD_NUMBER: _ClassVar[int]
    GENES_KEY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_KEYS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_KEYS_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    gene_test_keys: _containers.RepeatedScalarFieldContainer[str]
    gene_ld_keys: _containers.RepeatedScalarFieldContainer[str]
    genes_key: str
    source_keys: _containers.RepeatedScalarFieldContainer[str]
    chunk_keys: _containers.RepeatedScalarFieldContainer[str]
    controls: _containers.RepeatedScalarFieldContainer[str]
    settings: PopsSettings
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., gene_test_keys: _Optional[_Iterable[str]] = ..., gene_ld_keys: _Optional[_Iterable[str]] = ..., genes_key: _Optional[str] = ..., source_keys: _Optional[_Iterable[str]] = ..., chunk_keys: _Optional[_Iterable[str]] = ..., controls: _Optional[_Iterable[str]] = ..., settings: _Optional[_Union[PopsSettings, _Mapping]] = ...) -> None: ...

class GeneTestBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[GeneTestJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[GeneTestJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class GeneTestBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class GeneLdBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[GeneTestJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[GeneTestJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class GeneLdBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class PopsBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[PopsJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[PopsJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class PopsBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class EnrichmentJob(_message.Message):
    __slots__ = ("result_key", "study_id", "chrom", "study_key", "gene_test_keys", "gene_ld_keys", "genes_key", "source_keys", "chunk_keys", "controls", "finemap_keys", "gene_score_keys")
    RESULT_KEY_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    CHROM_FIELD_NUMBER: _ClassVar[int]
    STUDY_KEY_FIELD_NUMBER: _ClassVar[int]
    GENE_TEST_KEYS_FIELD_NUMBER: _ClassVar[int]
    GENE_LD_KEYS_FIELD_NUMBER: _ClassVar[int]
    GENES_KEY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_KEYS_FIELD_NUMBER: _ClassVar[int]
    CHUNK_KEYS_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    FINEMAP_KEYS_FIELD_NUMBER: _ClassVar[int]
    GENE_SCORE_KEYS_FIELD_NUMBER: _ClassVar[int]
    result_key: str
    study_id: str
    chrom: str
    study_key: str
    gene_test_keys: _containers.RepeatedScalarFieldContainer[str]
    gene_ld_keys: _containers.RepeatedScalarFieldContainer[str]
    genes_key: str
    source_keys: _containers.RepeatedScalarFieldContainer[str]
    chunk_keys: _containers.RepeatedScalarFieldContainer[str]
    controls: _containers.RepeatedScalarFieldContainer[str]
    finemap_keys: _containers.RepeatedScalarFieldContainer[str]
    gene_score_keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, result_key: _Optional[str] = ..., study_id: _Optional[str] = ..., chrom: _Optional[str] = ..., study_key: _Optional[str] = ..., gene_test_keys: _Optional[_Iterable[str]] = ..., gene_ld_keys: _Optional[_Iterable[str]] = ..., genes_key: _Optional[str] = ..., source_keys: _Optional[_Iterable[str]] = ..., chunk_keys: _Optional[_Iterable[str]] = ..., controls: _Optional[_Iterable[str]] = ..., finemap_keys: _Optional[_Iterable[str]] = ..., gene_score_keys: _Optional[_Iterable[str]] = ...) -> None: ...

class EnrichmentBatchRequest(_message.Message):
    __slots__ = ("jobs", "inputs")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[EnrichmentJob]
    inputs: _containers.RepeatedCompositeFieldContainer[_store_pb2.Pack]
    def __init__(self, jobs: _Optional[_Iterable[_Union[EnrichmentJob, _Mapping]]] = ..., inputs: _Optional[_Iterable[_Union[_store_pb2.Pack, _Mapping]]] = ...) -> None: ...

class EnrichmentBatchResponse(_message.Message):
    __slots__ = ("pack",)
    PACK_FIELD_NUMBER: _ClassVar[int]
    pack: _store_pb2.Pack
    def __init__(self, pack: _Optional[_Union[_store_pb2.Pack, _Mapping]] = ...) -> None: ...

class Gene(_message.Message):
    __slots__ = ("gene_id", "start", "end", "minus_strand")
    GENE_ID_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    MINUS_STRAND_FIELD_NUMBER: _ClassVar[int]
    gene_id: str
    start: int
    end: int
    minus_strand: bool
    def __init__(self, gene_id: _Optional[str] = ..., start: _Optional[int] = ..., end: _Optional[int] = ..., minus_strand: _Optional[bool] = ...) -> None: ...

class TestGenesRequest(_message.Message):
    __slots__ = ("study", "panel", "genes", "settings")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    PANEL_FIELD_NUMBER: _ClassVar[int]
    GENES_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    study: _inline_pb2.Study
    panel: _inline_pb2.Panel
    genes: _containers.RepeatedCompositeFieldContainer[Gene]
    settings: GeneTestSettings
    def __init__(self, study: _Optional[_Union[_inline_pb2.Study, _Mapping]] = ..., panel: _Optional[_Union[_inline_pb2.Panel, _Mapping]] = ..., genes: _Optional[_Iterable[_Union[Gene, _Mapping]]] = ..., settings: _Optional[_Union[GeneTestSettings, _Mapping]] = ...) -> None: ...

class TestGenesResponse(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[_inline_pb2.Table]
    def __init__(self, tables: _Optional[_Iterable[_Union[_inline_pb2.Table, _Mapping]]] = ...) -> None: ...
