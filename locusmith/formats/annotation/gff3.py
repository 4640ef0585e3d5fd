"""Resolve GFF3's ID and Parent attributes to the gene and transcript of each record, as in GTF."""

from urllib.parse import unquote

import pandas as pd

GFF3_SIGNATURE = r"^(.*;)? *(ID|Parent)="
_VALUE = "=(?P<value>[^;]+)"
# GENCODE, Ensembl and RefSeq use different names.
GFF3_ATTRIBUTES = {
    "id": rf"(?:^|; *)ID{_VALUE}",
    "parent": rf"(?:^|; *)Parent{_VALUE}",
    "gene_id": rf"(?:^|; *)gene_id{_VALUE}",
    "symbol": rf"(?:^|; *)(?:gene_name|gene|Name){_VALUE}",
    "biotype": rf"(?:^|; *)(?:gene_type|gene_biotype|biotype){_VALUE}",
    "entrez_id": r"GeneID:(?P<value>\d+)",
    "mane": r"[=,](?P<value>MANE[_ ]Select)",
    "canonical": r"[=,](?P<value>Ensembl_canonical|RefSeq Select)",
}
_GENE_ATTRIBUTES = ["gene_id", "symbol", "biotype", "entrez_id"]
_TRANSCRIPT_TAGS = ["mane", "canonical"]


def resolve_parents(records: pd.DataFrame) -> pd.DataFrame:
    """Return `records`, which have the GFF3_ATTRIBUTES, with GTF's attributes.

    A record with several parents is repeated for each. One that belongs to no gene is dropped.
    """
    genes = records[records["feature"] == "gene"].dropna(subset="id").drop_duplicates("id")
    genes = genes.assign(
        gene_id=genes["gene_id"].fillna(genes["id"].str.replace(r"^gene[:-]", "", regex=True)),
        symbol=genes["symbol"].map(unquote, na_action="ignore").astype("str"),
    )
    children = records[records["feature"] != "gene"].drop(columns=_GENE_ATTRIBUTES)
    if children["parent"].str.contains(",").any():
        children = children.assign(parent=children["parent"].str.split(",")).explode("parent")
    transcripts = children[children["feature"] == "transcript"].merge(
        genes[["id", *_GENE_ATTRIBUTES]].rename(columns={"id": "parent"})
    )
    # An exon's parent is a transcript or, in a file with none, a gene.
    parents = pd.concat([transcripts, genes])[["id", *_GENE_ATTRIBUTES, *_TRANSCRIPT_TAGS]]
    parts = children[children["feature"] != "transcript"].drop(columns=["id", *_TRANSCRIPT_TAGS])
    parts = parts.merge(parents.drop_duplicates("id"), left_on="parent", right_on="id")
    records = pd.concat([genes, transcripts, parts], ignore_index=True)
    return records.assign(
        transcript_id=records["id"].mask(records["feature"] == "gene"),
        **{tag: records[tag].notna() for tag in _TRANSCRIPT_TAGS},
    ).drop(columns=["id", "parent"])
