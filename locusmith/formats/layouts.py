"""Declarations of the supported summary statistics layouts.

Column names are space-separated regular expressions, in order of priority. They are matched against
the output of `normalise_column_name` (lower case, no punctuation).
"""

from dataclasses import dataclass, field

from locusmith.genome.builds import Build

TEXT_FIELDS = {
    "chrom": "chrom chr chromosome chrid chrname snpchr",
    "rsid": "rsid rsids rs rsnumber rsiddbsnp.* dbsnpid",
    # `marker` and `variant_id` may each contain an rsID, or a position and alleles.
    "marker": "snp id markername markerid marker snpname leadsnp snpid name",
    "variant_id": "variantid variant varid snpid markername uniqid chrpos cptid rsnumber",
    "effect_allele": "effectallele ea testedallele codedallele assessedallele riskallele incallele "
    "effallele effall codedall",
    "other_allele": "otherallele nea oa noneffectallele noncodedallele nonriskallele decallele "
    "noneffallele noneffall noncodedall",
    "a1": "a1 allele1",
    "a2": "a2 allele0 allele2 a0",
    "alt": "alt altallele alternateallele alternativeallele",
    "ref": "ref refallele referenceallele",
    "direction": "sign overall direction",
    "test": "",
    # A row is excluded if `failed` is true or an error message, or if `converged` is false.
    "failed": "errcode lowconfidence(variant)? fail(ed)? filter",
    "converged": "(is)?(spa)?converged?",
    "sample": "",
    "molecular_trait_id": "moleculartraitid phenotypeid probe probeid geneid gene genesymbol",
    "gene_id": "geneid gene moleculartraitid phenotypeid genesymbol",
}
NUMBER_FIELDS = {
    "pos": "pos bp position basepairlocation variantpos snppos chrpos genpos "
    "(pos|bp|position)(grch3[78]|hg19|hg38|b3[78]|build3[78])",
    "beta": "beta b effect effectsize slope logor logodds estimate es",
    "odds_ratio": "or oddsratio hr hazardratio",
    "se": "se standarderror stderr stderror sebeta betase slopese logorse selogor stderrlogor",
    "z": "z zscore zstat gczscore tstat",
    "score": "",
    "variance": "varbeta betavar",  # of the effect, or of the score
    "sign": "",  # any number with the sign of the effect
    "ci_lower": "cilower l95 or95l beta95l lower95 lowerci",
    "ci_upper": "ciupper u95 or95u beta95u upper95 upperci",
    "neg_log10_p": "neglog10p(val|value)? log10p(val|value)? mlogp mlog10p minuslog10p(val|value)? "
    "nlog10p lp logp",
    "p": "p pval pvalue pvalnominal gcpvalue pgc",
    "p_mantissa": "pvaluemantissa",
    "p_exponent": "pvalueexponent",
    "eaf": "eaf effectallelefrequency effectallelefreq freq frq af frequency freqtestedallele.*",
    "a1_freq": "a1freq af1 freq1 freqa1 frqa1 a1frq freqallele1.*",
    "alt_freq": "afalt altaf altfreqs? aaf pooledaltaf",
    "other_freq": "oaf neaf (other|noneffect)allelefreq(uency)?",
    "a2_freq": "a2freq af2 freq2 freqa2 frqa2 a2frq a0freq",
    "ref_freq": "afref refaf reffreq refallelefreq(uency)?",
    "maf": "maf minoraf impmaf",
    "alt_count": "",
    "allele_number": "",
    "mac": "macount mac",
    "n": "n obsct nmiss nsamples samplesize ntotal totaln totalsamplesize nrsamples",
    "n_eff": "neff neffective effectiven",
    "n_eff_half": "neffhalf neffdiv2",
    "cases": "ncases? ncas nca numcases",
    "controls": "ncontrols? ncon nco nctrl numcontrols",
    "hm_code": "hmcode",
}
FIELDS = TEXT_FIELDS | NUMBER_FIELDS


@dataclass(frozen=True)
class Layout:
    """The column conventions of one tool or publisher."""

    name: str  # stored and displayed; behaviour never depends on it
    signature: str  # a header that has all of these names matches the layout
    fields: dict[str, str] = field(default_factory=dict)  # overrides of FIELDS
    qtl: bool = False
    build: Build | None = None
    ancestry: str | None = None  # among matching layouts, the study's ancestry takes priority
    alleles_in_id: bool = True  # without allele columns, the effect allele of 1:123:A:G is G
    # The GWAS Catalog codes the mitochondrion as 25, which in PLINK is the pseudoautosomal region.
    chrom_25_is_mt: bool = False
    ambiguous_allele: str | None = None  # an allele field that may or may not be the effect allele
    # The signature is specific to a source that documents its effect allele.
    defines_effect_allele: bool = True
    selects_analysis: bool = False  # any other set of statistics in the file is secondary
    p_is_corrected: bool = False  # p may be from a Firth or saddlepoint test, unlike beta / SE
    test_pattern: str = r"^ADD(-CONDTL|-WGR.*)?$"  # the values of `test` that are used
    failure_pattern: str | None = None  # the values of `failed` that mean so, if not all do


def _make_pan_ukb_layout(group: str, ancestry: str | None) -> Layout:
    fields = {
        "beta": f"beta{group}",
        "se": f"se{group}",
        "neg_log10_p": f"neglog10pval{group}",
        "alt_freq": f"af{group} afcontrols{group}",
        "failed": f"lowconfidence{group}",
    }
    signature = f"ref alt beta{group} se{group}"
    return Layout("Pan-UKB", signature, fields, ancestry=ancestry, selects_analysis=True)


_HARMONISED_FIELDS = {
    "chrom": "hmchrom",
    "pos": "hmpos",
    "rsid": "hmrsid",
    "variant_id": "hmvariantid",
    "marker": "",
    "effect_allele": "hmeffectallele",
    "other_allele": "hmotherallele",
    "beta": "hmbeta",
    "odds_ratio": "hmoddsratio",
    "ci_lower": "hmcilower",
    "ci_upper": "hmciupper",
    "eaf": "hmeffectallelefrequency",
    # These columns refer to the author's effect allele, not the harmonised one.
    **dict.fromkeys(["z", "direction", "a1", "a2", "alt", "ref", "a1_freq", "alt_freq"], ""),
    **dict.fromkeys(["other_freq", "a2_freq", "ref_freq"], ""),
}
_A2_FIELDS = {"effect_allele": "a2", "other_allele": "a1"}
_COJO_RESULT_FIELDS = {"effect_allele": "refa"}
_PGC_FIELDS = {"a1_freq": r"frqu\d+ fcon"}
_PAN_UKB_GROUPS = {"metahq": None, "meta": None, "eur": "EUR", "afr": "AFR", "amr": "AMR"}
_PAN_UKB_GROUPS |= {"csa": "SAS", "eas": "EAS", "mid": "MID"}

GWAS_VCF = Layout(
    "GWAS-VCF", "chrom pos id ref alt qual filter info format", {"failed": ""}, chrom_25_is_mt=True
)
GWAS_CATALOG = Layout(
    "GWAS Catalog associations",
    "strongestsnpriskallele pvaluemlog",
    build=Build.GRCH38,
    chrom_25_is_mt=True,
)
GENERIC_LAYOUT = Layout("usual column names", "", defines_effect_allele=False)

# The first matching layout is used.
LAYOUTS = (
    GWAS_VCF,
    GWAS_CATALOG,
    Layout(
        "GWAS Catalog harmonised",
        "hmchrom hmeffectallele",
        _HARMONISED_FIELDS,
        selects_analysis=True,
        build=Build.GRCH38,
        chrom_25_is_mt=True,
    ),
    Layout(
        "GWAS-SSF",
        "chromosome basepairlocation effectallele otherallele",
        {"ref": ""},
        selects_analysis=True,
        chrom_25_is_mt=True,
    ),
    Layout(
        "eQTL Catalogue",
        "moleculartraitid ref alt ac an",
        {"alt_count": "ac", "allele_number": "an"},
        qtl=True,
    ),
    Layout(
        "GTEx or tensorQTL",
        "slope slopese",
        {"eaf": "", "alt_freq": "af"},
        qtl=True,
        selects_analysis=True,
    ),
    Layout(
        "MbQTL",
        "snpeffectallele metapz",
        {
            "effect_allele": "snpeffectallele",
            "eaf": "snpeffectallelefreq",
            "beta": "metabeta",
            "se": "metase",
            "z": "metapz",
            "p": "metap",
            "n": "metapn",
        },
        qtl=True,
        selects_analysis=True,
    ),
    # Its authors do not state the effect allele; A2 is the one whose frequency they report. A
    # correlation is not an effect per allele, and later rounds are conditional analyses.
    Layout(
        "OneK1K",
        "a1 a2 a2freqonek1k spearmansrho",
        _A2_FIELDS | {"a2_freq": "a2freqonek1k", "sign": "spearmansrho", "test": "round"},
        qtl=True,
        defines_effect_allele=False,
        test_pattern="^1$",
    ),
    Layout("eQTLGen", "snpchr snppos assessedallele zscore gene", qtl=True, build=Build.GRCH37),
    Layout(
        "FinnGen meta-analysis",
        "allinvvarmetabeta",
        {
            "beta": "allinvvarmetabeta",
            "se": "allinvvarmetasebeta",
            "neg_log10_p": "allinvvarmetamlogp",
            "p": "allinvvarmetap",
        },
        selects_analysis=True,
    ),
    Layout("FinnGen", "ref alt sebeta afalt"),
    Layout(
        "Neale",
        "variant ncompletesamples ytx",
        {"n": "ncompletesamples", "alt_count": "ac"},
        build=Build.GRCH37,
    ),
    *(_make_pan_ukb_layout(group, ancestry) for group, ancestry in _PAN_UKB_GROUPS.items()),
    Layout(
        "SAIGE",
        "allele1 allele2 a[fc]allele2|vart|pvaluena",
        # Tstat is the score statistic, not a t statistic.
        {"effect_allele": "allele2", "other_allele": "allele1", "eaf": "afallele2", "z": ""},
        p_is_corrected=True,
    ),
    Layout(
        "REGENIE",
        "genpos allele0 allele1 log10p",
        {"test": "test", "failed": "extra"},
        p_is_corrected=True,
        failure_pattern="TEST_FAIL",
    ),
    # GMMAT counts the second allele of PLINK and BGEN files. In a meta-analysis, the user chooses.
    Layout("GMMAT", "cm a1 a2 af pval score|converged", _A2_FIELDS),
    Layout("GMMAT", "snp rsid a1 a2 af score var pval", _A2_FIELDS),
    Layout("GMMAT", "a1|allele1 af score|converged pval", ambiguous_allele="a1"),
    Layout(
        "SNPTEST",
        "allelea alleleb .*frequentistadd.*pvalue",
        {
            "effect_allele": "alleleb",
            "other_allele": "allelea",
            "variant_id": "alternateids",
            "beta": ".*frequentistadd.*beta1",
            "se": ".*frequentistadd.*se1",
            "p": ".*frequentistadd.*pvalue",
            "maf": "allmaf",
            "n": "alltotal",
            "cases": "casestotal",
            "controls": "controlstotal",
            "failed": "comment",
        },
        selects_analysis=True,
    ),
    Layout(
        "Hail",
        "locus alleles",
        {"variant_id": "locus", "ref": "alleles1", "alt": "alleles2", "alt_count": "sumx"},
    ),
    # Z is the single-trait input.
    Layout(
        "MTAG",
        "a1 a2 mtagbeta mtagse",
        {"beta": "mtagbeta", "se": "mtagse", "z": "mtagz", "p": "mtagpval"},
        selects_analysis=True,
    ),
    Layout(
        "BOLT-LMM",
        "allele1 allele0 pboltlmminf|pboltlmm|plinreg",
        # BETA and SE are those of the infinitesimal model.
        {"p": "pboltlmminf plinreg pboltlmm", "pos": "bp"},
    ),
    # GEMMA's n_miss counts excluded samples, whereas PLINK's NMISS counts included samples.
    Layout(
        "GEMMA",
        "ps nmiss allele1 allele0",
        {"pos": "ps", "p": "pwald plrt pscore", "n": "nobs", "eaf": "", "a1_freq": "af"},
    ),
    Layout("PLINK 2", "a1 obsct", {"test": "test", "a2": "omitted ax a2"}),
    # A .qassoc's effect is for the study's minor allele, which it does not name.
    Layout("PLINK 1.9", "snp nmiss", {"test": "test", "z": "stat t"}, alleles_in_id=False),
    Layout("PLINK 1.9", "snp a1 fa fu", {"a1_freq": "fu"}),
    Layout("fastGWA", "a1 a2 af1"),
    Layout("METAL", "markername allele1 allele2 direction", {"n": "totalsamplesize n weight"}),
    Layout(
        "GWAMA",
        "rsnumber referenceallele otherallele",
        {"effect_allele": "referenceallele", "ref": ""},
    ),
    Layout("PGC daner", r"a1 a2 frqa\d+ frqu\d+", _PGC_FIELDS),
    # PGC has published the effect allele under both REF and ALT.
    Layout("PGC", "fcas fcon", _PGC_FIELDS, ambiguous_allele="alt"),
    # PGC's first releases are on NCBI36, so positions are resolved from rsIDs.
    Layout("PGC, first releases", "snpid hg18chr a1 a2", {"pos": ""}),
    Layout("deCODE", "name rsids effectallele otherallele", build=Build.GRCH38),
    Layout("COJO", "snp a1 a2 freq b se p n", {"eaf": "", "a1_freq": "freq"}),
    Layout("COJO results", "snp refa freq b se bj", _COJO_RESULT_FIELDS, selects_analysis=True),
    Layout("COJO results", "snp refa freq b se", _COJO_RESULT_FIELDS),
    # Many other tables have these names.
    Layout("LDSC", "snp a1 a2 z n", defines_effect_allele=False),
    GENERIC_LAYOUT,
)
