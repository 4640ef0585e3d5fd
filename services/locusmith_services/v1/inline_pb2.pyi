from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Variants(_message.Message):
    __slots__ = ("chrom", "pos", "effect_allele", "other_allele")
    CHROM_FIELD_NUMBER: _ClassVar[int]
    POS_FIELD_NUMBER: _ClassVar[int]
    EFFECT_ALLELE_FIELD_NUMBER: _ClassVar[int]
    OTHER_ALLELE_FIELD_NUMBER: _ClassVar[int]
    chrom: str
    pos: _containers.RepeatedScalarFieldContainer[int]
    effect_allele: _containers.RepeatedScalarFieldContainer[str]
    other_allele: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, chrom: _Optional[str] = ..., pos: _Optional[_Iterable[int]] = ..., effect_allele: _Optional[_Iterable[str]] = ..., other_allele: _Optional[_Iterable[str]] = ...) -> None: ...

class Study(_message.Message):
    __slots__ = ("variants", "beta", "se", "z", "eaf", "n", "settings")
    VARIANTS_FIELD_NUMBER: _ClassVar[int]
    BETA_FIELD_NUMBER: _ClassVar[int]
    SE_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    EAF_FIELD_NUMBER: _ClassVar[int]
    N_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    variants: Variants
    beta: _containers.RepeatedScalarFieldContainer[float]
    se: _containers.RepeatedScalarFieldContainer[float]
    z: _containers.RepeatedScalarFieldContainer[float]
    eaf: _containers.RepeatedScalarFieldContainer[float]
    n: _containers.RepeatedScalarFieldContainer[float]
    settings: StudySettings
    def __init__(self, variants: _Optional[_Union[Variants, _Mapping]] = ..., beta: _Optional[_Iterable[float]] = ..., se: _Optional[_Iterable[float]] = ..., z: _Optional[_Iterable[float]] = ..., eaf: _Optional[_Iterable[float]] = ..., n: _Optional[_Iterable[float]] = ..., settings: _Optional[_Union[StudySettings, _Mapping]] = ...) -> None: ...

class StudySettings(_message.Message):
    __slots__ = ("n", "cases", "controls", "kind", "qtl_gene")
    N_FIELD_NUMBER: _ClassVar[int]
    CASES_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    QTL_GENE_FIELD_NUMBER: _ClassVar[int]
    n: int
    cases: int
    controls: int
    kind: str
    qtl_gene: str
    def __init__(self, n: _Optional[int] = ..., cases: _Optional[int] = ..., controls: _Optional[int] = ..., kind: _Optional[str] = ..., qtl_gene: _Optional[str] = ...) -> None: ...

class Panel(_message.Message):
    __slots__ = ("build", "variants", "people", "dosages", "r")
    BUILD_FIELD_NUMBER: _ClassVar[int]
    VARIANTS_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    DOSAGES_FIELD_NUMBER: _ClassVar[int]
    R_FIELD_NUMBER: _ClassVar[int]
    build: str
    variants: Variants
    people: int
    dosages: bytes
    r: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, build: _Optional[str] = ..., variants: _Optional[_Union[Variants, _Mapping]] = ..., people: _Optional[int] = ..., dosages: _Optional[bytes] = ..., r: _Optional[_Iterable[float]] = ...) -> None: ...

class Table(_message.Message):
    __slots__ = ("name", "rows")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    name: str
    rows: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    def __init__(self, name: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ...) -> None: ...
