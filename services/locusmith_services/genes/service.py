"""The gene test, PoPS and enrichment RPCs."""

from functools import lru_cache

from locusmith.errors import InputError
from locusmith.reference.features import load_features
from locusmith.settings.genes import GeneTestSettings, PopsSettings
from locusmith.steps.genes.enrichment import (
    SCORE_COLUMNS,
    compute_probability_enrichments,
    compute_z_enrichments,
)
from locusmith.steps.genes.gene_test import VARIANT_COLUMNS, build_gene_ld_table, run_gene_tests
from locusmith.steps.genes.pops import fit_pops
from locusmith.steps.signal_traits import read_signals_with_traits, read_study_traits
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import GENE_LD, GENE_TESTS
from locusmith.store.tables.l2g import GENE_SCORES
from locusmith.store.tables.reference import GENES
from locusmith.store.tables.study import VARIANTS
from locusmith_services.direct.messages import build_gene_frame
from locusmith_services.direct.temporary_store import open_temporary_store
from locusmith_services.rpc.base import Service
from locusmith_services.rpc.batch import Batch
from locusmith_services.rpc.messages import decode_settings
from locusmith_services.v1 import genes_pb2 as pb

_CORRELATION_COLUMNS = ["gene_id", "chrom", "correlations"]


class GenesService(Service):
    def GeneLdBatch(self, request: pb.GeneLdBatchRequest) -> pb.GeneLdBatchResponse:
        batch = Batch(self.object_store, request)
        get_variants = batch.load_job_rows(VARIANTS, "study_key", VARIANT_COLUMNS)
        get_genes = batch.load_job_rows(GENES, "genes_key")

        def run_job(job: pb.GeneTestJob) -> Tables:
            settings = decode_settings(job.settings, GeneTestSettings)
            return build_gene_ld_table(
                get_variants(job), get_genes(job), batch.get_panel(job), settings
            )

        return pb.GeneLdBatchResponse(pack=batch.run_jobs(run_job))

    def GeneTestBatch(self, request: pb.GeneTestBatchRequest) -> pb.GeneTestBatchResponse:
        batch = Batch(self.object_store, request)
        get_variants = batch.load_job_rows(VARIANTS, "study_key", VARIANT_COLUMNS)
        get_genes = batch.load_job_rows(GENES, "genes_key")
        get_gene_ld = batch.load_job_rows(GENE_LD, "gene_ld_key", ["chrom", "spectrum"])

        def run_job(job: pb.GeneTestJob) -> Tables:
            settings = decode_settings(job.settings, GeneTestSettings)
            sample_count = batch.get_panel(job).n_samples
            return run_gene_tests(
                job.study_id,
                get_variants(job),
                get_genes(job),
                get_gene_ld(job),
                sample_count,
                settings,
            )

        return pb.GeneTestBatchResponse(pack=batch.run_jobs(run_job))

    def PopsBatch(self, request: pb.PopsBatchRequest) -> pb.PopsBatchResponse:
        batch = Batch(self.object_store, request)
        read_frame, load_cached_features = batch.results.read_frame, lru_cache(1)(load_features)

        def run_job(job: pb.PopsJob) -> Tables:
            genes = read_frame(GENES, [job.genes_key])
            return fit_pops(
                job.study_id,
                read_frame(GENE_TESTS, job.gene_test_keys),
                read_frame(GENE_LD, job.gene_ld_keys, columns=_CORRELATION_COLUMNS),
                genes,
                load_cached_features(batch.results, tuple(job.source_keys), len(genes)),
                list(job.controls),
                decode_settings(job.settings, PopsSettings),
            )

        return pb.PopsBatchResponse(pack=batch.run_jobs(run_job))

    def EnrichmentBatch(self, request: pb.EnrichmentBatchRequest) -> pb.EnrichmentBatchResponse:
        batch = Batch(self.object_store, request)
        read_frame, load_cached_features = batch.results.read_frame, lru_cache(1)(load_features)

        def run_job(job: pb.EnrichmentJob) -> Tables:
            genes = read_frame(GENES, [job.genes_key])
            features = load_cached_features(batch.results, tuple(job.source_keys), len(genes))
            traits = read_study_traits(batch.results, [job.study_key])
            if job.gene_test_keys:
                tests = read_frame(GENE_TESTS, job.gene_test_keys)
                ld = read_frame(GENE_LD, job.gene_ld_keys, columns=_CORRELATION_COLUMNS)
                return compute_z_enrichments(
                    job.study_id, traits.item(), tests, ld, genes, features, list(job.controls)
                )
            signals = read_signals_with_traits(batch.results, job.finemap_keys, traits)
            scores = read_frame(GENE_SCORES, job.gene_score_keys, columns=SCORE_COLUMNS)
            return compute_probability_enrichments(
                job.study_id, signals, scores, genes, features, list(job.controls)
            )

        return pb.EnrichmentBatchResponse(pack=batch.run_jobs(run_job))

    def TestGenes(self, request: pb.TestGenesRequest) -> pb.TestGenesResponse:
        genes = build_gene_frame(request.genes, request.study.variants.chrom)
        if request.panel.r or request.study.settings.kind not in ("", "gwas"):
            raise InputError("The gene test requires study.settings.kind gwas and panel.dosages.")
        with open_temporary_store(request.panel) as store:
            job = {
                "study_key": store.add_study("study", request.study, require_full=True),
                "panel_key": store.panel_key,
                "genes_key": store.add_tables("genes", {GENES: genes}),
                "settings": request.settings,
            }
            ld_key = store.run_job("GeneLdBatch", "study", job)
            store.run_job("GeneTestBatch", "study", job | {"gene_ld_key": ld_key})
            return pb.TestGenesResponse(tables=store.export_tables())
