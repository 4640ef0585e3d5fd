"""`reference build`: create a reference directory from the user's files."""

import os
import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from locusmith.errors import InputError
from locusmith.fetch.files import compute_checksum
from locusmith.fetch.panel import write_plink_panel
from locusmith.fetch.reference_directory import Origin, Part, PartWriter, ReferenceDirectory
from locusmith.formats.annotation.chain import read_chain
from locusmith.formats.annotation.twas_weights import list_weight_files
from locusmith.formats.tabular.blocks import read_magic_bytes
from locusmith.ingest.features.sources import list_source_files
from locusmith.ingest.genes import ingest_genes
from locusmith.ingest.panel.files import find_genotype_files
from locusmith.settings.reference import ReferenceInputs, Role


def build_reference(
    path: Path,
    inputs: ReferenceInputs,
    paths_by_role: Mapping[Role, Sequence[Path]],
    qtl_metadata: Mapping[Path, dict[str, str]],
) -> ReferenceDirectory:
    """Copy reference files into the directory `path`, so that it is self-contained.

    Args:
        inputs: The build, LD panel, gene annotation and chain.
        paths_by_role: The feature, link, TWAS and FASTA files.
        qtl_metadata: For each QTL file, its keys as in studies.yaml.
    """
    assert inputs.build
    reference = ReferenceDirectory.load_or_create(path, inputs.build)
    if inputs.ld_variants or inputs.ld_n or inputs.ld_counts:
        raise InputError(
            "A reference directory stores genotypes, not an LD matrix. Pass --ld-variants, --ld-n "
            "and --ld-counts to `run` instead."
        )
    chain = read_chain(inputs.chain) if inputs.chain else None
    if chain and chain.target != inputs.build:
        raise InputError(f"{chain.path} lifts to {chain.target}, but --build is {inputs.build}.")
    if inputs.genes:
        ingest_genes(inputs.genes, inputs.build, chain)  # rejects an annotation on another build
    input_paths = {
        Role.CHAIN: [inputs.chain],
        Role.GENES: [inputs.genes],
        Role.QTL: qtl_metadata,
        **paths_by_role,
    }
    parts: dict[str, tuple[Part, PartWriter]] = {}
    for role, paths in input_paths.items():
        for input_path in filter(None, paths):
            for files in _list_file_sets(role, input_path):
                part = _create_part(role, files[0].name, files)
                part.study = qtl_metadata[input_path] if role == Role.QTL else {}
                if part.subdirectory in parts:
                    raise InputError(f"Two files of --{role} are named {files[0].name}.")
                parts[part.subdirectory] = (part, partial(_copy_files, files))
    if inputs.ld:
        files = [path for file in find_genotype_files(inputs.ld) for path in file.paths]
        panel_name = "-".join([inputs.ld.resolve().name, *inputs.population])
        part = _create_part(Role.LD, panel_name, files)
        parts[part.subdirectory] = (part, partial(write_plink_panel, inputs))
    if not parts:
        raise InputError("No input files. Pass at least one, such as --ld or --genes.")
    with reference.lock_for_update():
        for name, (part, write_files) in parts.items():
            reference.add_part(name, part, write_files)
        reference.activate_parts(parts)
    return reference


def _list_file_sets(role: Role, path: Path) -> list[list[Path]]:
    """Return each input at `path` as a list: its main file, then its companion files."""
    if role == Role.FEATURES:
        return list_source_files(path)
    return [list_weight_files(path) if role == Role.TWAS else [path]]


def _create_part(role: Role, name: str, files: list[Path]) -> Part:
    for file in files:
        if not read_magic_bytes(file):
            raise InputError(f"{file}: the file is empty.")
    origins = [Origin(address=file.name, sha256=compute_checksum(file)) for file in files]
    return Part(role=role, source=name, subdirectory=f"{role}/{name}", origins=origins)


def _copy_files(files: list[Path], staging_directory: Path) -> list[Path]:
    """Copy `files`, preserving their relative paths. Return the copy of the main file."""
    files = [Path(os.path.normpath(file.absolute())) for file in files]
    root = os.path.commonpath([file.parent for file in files])
    copies = [staging_directory / file.relative_to(root) for file in files]
    for file, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return copies[:1]
